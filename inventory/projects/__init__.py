"""What a project needs, the tightest one that permits it, and what a changed one would forbid."""
