"""The generators, which turn a spec and a snapshot into parameter sets. Each kind has a module and a line below."""

from decisions.appset.generators import (
    cluster_decisions,
    clusters,
    git,
    lists,
    matrix,
    merge,
    plugin,
    pull_requests,
    scm_provider,
)
from decisions.appset.generators.registry import register

# Where an entry holds several kinds, they run in this order.
register(
    lists.LIST,
    clusters.CLUSTERS,
    git.GIT,
    scm_provider.SCM_PROVIDER,
    cluster_decisions.CLUSTER_DECISIONS,
    pull_requests.PULL_REQUESTS,
    matrix.MATRIX,
    merge.MERGE,
    plugin.PLUGIN,
)
