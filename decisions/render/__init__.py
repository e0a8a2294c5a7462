"""Renders an Application's source into objects, with the real tools."""
