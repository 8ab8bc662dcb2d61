"""Finds or installs ROS 2. This runs before any library is installed, so it imports none."""
