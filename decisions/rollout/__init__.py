"""Follows a commit that has landed to the Applications that it reaches."""
