"""A collection as a dataset for a trainer. It needs neither ROS nor torch."""
