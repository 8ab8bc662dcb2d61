"""A policy as one more script: its features, its server, and playing its actions."""
