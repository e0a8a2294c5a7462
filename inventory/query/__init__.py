"""The queries behind pages, API, CLI and exports. Every answer to a viewer starts from `Fleet(viewer)`."""
