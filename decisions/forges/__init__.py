"""Asks services outside the cluster: GitHub, GitLab, Gitea and generator plugins."""
