"""What every engine shares: the snapshot, errors, limits, and what the viewer may see."""
