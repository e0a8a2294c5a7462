"""Argo CD's two template languages: flat `{{tag}}`, and Go's text/template with Sprig."""
