"""The pages of the inventory, and the parts that other packages build theirs from."""
