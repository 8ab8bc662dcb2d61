"""Drives the torso: `torso` decides what it is to do, `steering` how, and `drive` whether it follows."""
