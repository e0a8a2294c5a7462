"""The fields of Kubernetes and Argo CD that decide how the values in them are treated."""

# These say which object is meant, or where it comes from. A stand-in there would change the answer.
IDENTITY = frozenset(
    {"apiVersion", "kind", "name", "generateName", "namespace", "releaseName", "project", "chart", "path"}
    | {"targetRevision", "revision", "revisions", "image", "images", "secretName", "finalizers", "ownerReferences"}
)
# Addresses are compared and grouped by, so their credentials all become `***`.
ADDRESSES = frozenset({"repoURL", "repo", "sources", "sourceRepos", "server", "destination_server"})
NEVER_HIDDEN = IDENTITY | ADDRESSES
MESSAGES = frozenset({"message", "health_message"})
# Selectors must go on matching, so here only a name such as `password` makes a secret.
LABELS = frozenset(
    {"labels", "commonLabels", "matchLabels", "matchExpressions", "selector", "taints", "tolerations", "clusterClaims"}
)
# An entry such as `{name: DB_PASSWORD, value: …}` has its name under one of the first, and its value under the second.
ENTRY_NAMES = ("name", "key", "path")
ENTRY_VALUES = frozenset({"value", "values", "string", "array", "map"})

# The keys of a cluster secret that say which cluster it is. argoview shows these.
CLUSTER_KEYS = ("name", "server", "project", "namespaces", "clusterResources", "shard")
