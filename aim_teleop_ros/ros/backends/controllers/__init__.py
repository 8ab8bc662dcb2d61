"""Feeding ros2_control's controllers with the commands that `/joint_command` has."""
