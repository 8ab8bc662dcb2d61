"""Drafts a robot's profile from its URDF alone."""
