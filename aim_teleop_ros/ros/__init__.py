"""All that imports ROS: thin nodes, what they have in common, and the launch files' logic."""
