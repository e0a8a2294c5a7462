"""The chain from cluster set to Application under a viewer's rights: its lists, findings and pages."""
