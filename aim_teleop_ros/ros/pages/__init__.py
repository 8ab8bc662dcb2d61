"""The ROS side of the two browser pages, which are the console and the headset page."""
