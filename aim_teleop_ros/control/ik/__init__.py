"""Inverse kinematics: `solver` finds where the joints go, and `limiter` how fast they go there."""
