"""What a manifest or a change does to the live Applications: preview and what-if."""
