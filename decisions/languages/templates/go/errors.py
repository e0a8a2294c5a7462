"""Template errors that Argo CD tells apart."""

from decisions.base.errors import ArgoError


class MissingKey(ArgoError):
    """A matrix forgives this one in a child's `values`, since the child may yet supply the key."""
