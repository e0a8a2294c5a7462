"""The pages, and the panels that they add to those of the inventory."""
