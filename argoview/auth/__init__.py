"""Authentication: by OIDC, by a trusted proxy's headers, by an API token, or by a CI job's own token."""
