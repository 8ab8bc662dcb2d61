"""Exporting a collection as a training dataset. This needs neither ROS nor torch."""
