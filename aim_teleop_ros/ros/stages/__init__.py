"""The control thread, and the topics and services of the three teleoperation nodes."""
