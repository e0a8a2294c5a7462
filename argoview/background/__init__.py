"""The work that no request starts: full syncs, plans and watches."""
