class BadQuery(ValueError):
    """A query parameter is unknown or invalid. The message names it."""
