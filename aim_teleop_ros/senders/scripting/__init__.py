"""Scripted operators: the building blocks for scripts, and files of waypoints or packets."""
