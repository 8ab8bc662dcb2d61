"""Thin ROS 2 shells around the logic, a node to a file. Only here and below is rclpy imported."""
