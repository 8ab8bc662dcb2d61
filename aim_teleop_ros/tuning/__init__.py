"""Identifies a running robot's drives: it moves the arms, fits a model, and writes parameters."""
