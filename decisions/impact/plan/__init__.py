"""What a commit will create, change and destroy, on every cluster."""
