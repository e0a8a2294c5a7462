"""The generators, which turn a spec and a snapshot into parameter sets. Each kind has a module and a line below."""

from decisions.appset.generators import cluster_decisions, clusters, external, git, lists, matrix, merge
from decisions.appset.generators.registry import register

# Where an entry holds several kinds, they run in this order.
register(
    lists.LIST,
    clusters.CLUSTERS,
    git.GIT,
    cluster_decisions.CLUSTER_DECISIONS,
    matrix.MATRIX,
    merge.MERGE,
    *external.EXTERNAL,
)
