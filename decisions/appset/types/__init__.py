"""Argo CD's Go types: what survives of an object that passes through them, and how one is rendered."""
