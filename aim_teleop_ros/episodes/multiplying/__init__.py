"""Multiplying: cutting a demonstration at its contacts, and playing the segments on new layouts."""
