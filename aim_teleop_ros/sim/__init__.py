"""Simulation: the built-in MuJoCo world, the gearbox scene, and the bridge graph for Isaac Sim."""
