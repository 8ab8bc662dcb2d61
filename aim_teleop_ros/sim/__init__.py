"""Builds simulations of a robot in a scene, and checks that a running simulator is set up correctly."""
