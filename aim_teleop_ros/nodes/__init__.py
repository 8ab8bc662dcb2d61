"""Thin ROS 2 shells around the logic, and what the launch files share. Only here is rclpy imported."""
