"""Why apps land on clusters and what a change would do: placements, generators, preview and what-if."""
