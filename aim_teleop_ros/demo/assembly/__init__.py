"""A scripted operator who assembles a gearbox. It sees tf through ee_state, and only sends packets."""

from aim_teleop_ros.demo.assembly.gearbox import LESSON
from aim_teleop_ros.demo.assembly.operator import Assembly, demonstration, scene_script

__all__ = ["LESSON", "Assembly", "demonstration", "scene_script"]
