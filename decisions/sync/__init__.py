"""The kinds that decisions add to the sync and the import."""
