"""Drafting a profile from a URDF alone."""
