"""A scripted operator that assembles a gearbox. It reads part poses from ee_state, and sends packets."""

from aim_teleop_ros.demo.assembly.gearbox import LESSON
from aim_teleop_ros.demo.assembly.operator import Assembly, demonstration, scene_script

__all__ = ["LESSON", "Assembly", "demonstration", "scene_script"]
