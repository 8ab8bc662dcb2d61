"""Operators that are programs: the tour, the assembly, and files of waypoints or packets."""
