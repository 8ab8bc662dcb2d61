"""The scripted demos, which are a tour of the protocol and a gearbox assembly. They need no ROS."""
