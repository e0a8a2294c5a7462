"""Getting objects into the database: full syncs, watches and imports, through one store."""
