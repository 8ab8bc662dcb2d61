"""Teleoperation, a digital twin and a robotics reviewer. docs/python.md lists the public names."""

__version__ = "0.2.0"
