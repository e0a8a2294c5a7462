"""Find the broken link between a cluster set and an Application."""
