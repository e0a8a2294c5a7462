"""An extension as a third party would have written it against the release. It lists backup schedules."""
