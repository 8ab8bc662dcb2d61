"""Reading, writing and replaying bags, with no ROS."""
