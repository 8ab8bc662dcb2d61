"""Path planning for the mode `travel`. The module `travel` runs the rest; see docs/travel.md."""
