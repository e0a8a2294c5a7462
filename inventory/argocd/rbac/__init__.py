"""Argo CD's RBAC, for the one action that argoview needs: `get`."""
