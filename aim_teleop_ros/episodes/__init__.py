"""Demonstrations: keeping them, reading them, multiplying and exporting them, and judging a policy."""
