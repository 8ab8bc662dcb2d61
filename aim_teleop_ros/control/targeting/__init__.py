"""Turns the sender's poses into goals for IK: anchors, catching up, modes and smoothing."""
