"""Programs that send ee_targets: their shared core, scripts, and input devices. None needs ROS."""
