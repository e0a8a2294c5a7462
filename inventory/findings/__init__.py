"""Findings: the checks that are registered, their cache, and the list under a viewer's rights."""
