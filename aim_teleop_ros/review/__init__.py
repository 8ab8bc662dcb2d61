"""The robotics reviewer: rules for Python source and for bags, and the reports. It needs no ROS."""
