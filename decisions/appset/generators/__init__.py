"""The generators: from a generator's spec and a snapshot to parameter sets."""
