"""Template errors that Argo CD tells apart."""

from decisions.base.errors import ArgoError


class MissingKey(ArgoError):
    """A template reads a key that is absent. A matrix ignores this in a child's `values`."""
