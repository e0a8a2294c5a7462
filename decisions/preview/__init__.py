"""Preview, what-if and explain as a viewer asks them: rights, stored state, API and pages."""
