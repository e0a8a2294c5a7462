"""Finds secrets, and replaces them before anything is stored, cached or shown. `concealer.py` is the way in."""
