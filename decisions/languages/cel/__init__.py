"""The part of CEL that Placements use, with OCM's functions.

A Placement whose expression does not compile loses all its clusters, one that fails on a cluster loses only
that cluster, and what we cannot evaluate must be neither. docs/architecture.md says why no library does this.
"""
