"""Authentication: by OIDC, by a trusted proxy's headers, or by an API token."""
