"""What Placements and ApplicationSets make of a change: the Applications that are created, updated and deleted."""
