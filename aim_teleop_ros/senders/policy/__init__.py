"""A policy as one more script: its server, its numbers, and playing its actions."""
