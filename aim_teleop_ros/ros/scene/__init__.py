"""The scene on the ROS graph: its markers, its goals and its resets."""
