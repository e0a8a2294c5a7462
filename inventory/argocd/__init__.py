"""Argo CD's own rules over plain data: no Django and no network."""
