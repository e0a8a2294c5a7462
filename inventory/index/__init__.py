"""The index: each process's in-memory copy of the fleet, as columns. The glossary explains its terms."""
