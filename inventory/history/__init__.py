"""What changed over time: the events, how they are recorded, and when they expire."""
