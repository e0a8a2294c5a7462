"""What every engine shares: the snapshot, errors, limits, memos, the tree differ, and what the viewer may see."""
