"""The one query behind pages, API, CLI and exports. Every answer is made from a `Fleet`, which takes a viewer."""
