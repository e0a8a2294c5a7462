"""Reads git repositories, for the git generator and for rendering."""
