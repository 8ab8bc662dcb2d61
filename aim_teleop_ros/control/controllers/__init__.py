"""The rules for commanding ros2_control controllers. They need no ROS."""
