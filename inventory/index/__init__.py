"""Each process keeps the stored fleet in memory as columns, and follows the database by its revision counters."""
