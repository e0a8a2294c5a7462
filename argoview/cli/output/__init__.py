"""The writers of a plan, for `preview`, `whatif` and `plan` alike."""
