# The address that users open, such as https://argoview.example.com. Required.
url: ""

argocd:
  # Argo CD's address, such as https://argocd.example.com. Required.
  url: ""
  # The Secret whose key `token` holds the token of an account with role:readonly. Required.
  tokenSecret: ""
  # A private CA of Argo CD, in PEM.
  ca: ""
  namespace: argocd
  # The instance's name in argoview.
  name: local
  # More ConfigMaps to read beside Argo CD's own three, such as those of plugin and decision generators.
  configMaps: []
  # Reads everything from Kubernetes, and needs neither `url` nor `tokenSecret`.
  # This grants the right to list every Secret in Argo CD's namespace; see docs/access.md.
  readKubernetes: false

# Reads Open Cluster Management's clusters, Placements and decisions.
ocm: false

# A Secret with DATABASE_URL, which names your PostgreSQL, and ARGOVIEW_SECRET_KEY.
# With it, Redis, Celery and the watches get Pods of their own. Without, one Pod runs on SQLite.
databaseSecret: ""

signIn:
  # `oidc` or `proxy`; see docs/access.md.
  mode: oidc
  # By default Argo CD's own Dex.
  issuer: ""
  clientId: argoview
  # A Secret whose key `clientSecret` holds it. A public client has none.
  clientSecret: ""
  # For `proxy`: the CIDRs whose identity headers count.
  trustedProxies: []

image:
  # A released chart names its image here.
  repository: ""
  # Without `repository`: the URL of the repository on GitHub whose releases have the image.
  source: ""
  # By default the chart's version.
  tag: ""
  pullSecrets: []

# For private git repositories, chart repositories and registries, by the start of their URL.
# The Secret has the key `sshPrivateKey` for an SSH URL, and `password` for any other.
#   - {url: "https://git.example.com/platform", username: argoview, secret: git-token}
credentials: []
# The lines of ssh's known_hosts.
knownHosts: ""

# The rest of the instances file, such as `repositories`, `questions` and further `instances`; see docs/sources.md.
# The files of the optional Secret argoview-credentials are in /etc/argoview-credentials.
config: {}
# More environment variables, such as ARGOVIEW_HISTORY_DAYS.
env: {}
# For every Pod that runs argoview.
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []
# For every Pod.
nodeSelector: {}
tolerations: []
affinity: {}
# On OpenShift, which chooses the ids itself, set runAsUser and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

ingress:
  enabled: true
  className: ""
  annotations: {}
  # The Secret with the certificate. Without one, the controller uses its default.
  tlsSecret: ""
httpRoute:
  # With a Gateway here, such as {name: public, namespace: gateways}, an HTTPRoute takes the place of the Ingress.
  parentRefs: []

monitoring:
  # A ServiceMonitor and a PrometheusRule, for the Prometheus Operator.
  enabled: false
  # Those by which your Prometheus selects them.
  labels: {}

# The volume of the single Pod. SQLite needs a block device, not NFS.
storage:
  size: 20Gi
  className: ""

# The replicas count only with `databaseSecret`.
web:
  replicas: 1
  resources:
    requests: {cpu: 200m, memory: 512Mi}
    limits: {cpu: "2", memory: 1Gi}
worker:
  replicas: 1
  resources:
    requests: {cpu: 200m, memory: 512Mi}
    limits: {cpu: "2", memory: 2Gi}
watch:
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {cpu: "1", memory: 512Mi}
beat:
  resources:
    requests: {cpu: 10m, memory: 128Mi}
    limits: {cpu: "1", memory: 256Mi}
migration:
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {cpu: "1", memory: 512Mi}
redis:
  image: redis:7-alpine
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {cpu: 500m, memory: 128Mi}
