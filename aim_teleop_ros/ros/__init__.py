"""Everything that imports ROS: the nodes, the parts that they are built from, and the launch logic."""
