"""The robotics reviewer, which checks Python source and bags against rules. It needs no ROS."""
