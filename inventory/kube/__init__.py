"""Kubernetes conventions over plain data: no Django and no network."""
