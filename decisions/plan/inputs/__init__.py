"""What the engine is given: a manifest, an action on a cluster or a commit, and the Applications that exist."""
