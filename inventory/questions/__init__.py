"""The saved questions of the instances file."""
