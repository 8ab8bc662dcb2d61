"""A way there: the mode `travel`. `travel` runs the rest, and docs/travel.md gives the method."""
