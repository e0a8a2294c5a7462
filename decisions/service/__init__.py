"""Joins the stored state and the viewer's rights to the engines."""
