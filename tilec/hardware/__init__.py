"""One frozen description per chip, and the number formats: the only place a limit is written."""
