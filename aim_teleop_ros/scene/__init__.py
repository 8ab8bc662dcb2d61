"""Describes a scene's obstacles, parts, fixtures, layouts and goals, independently of any simulator."""
