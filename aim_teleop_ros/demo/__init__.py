"""The tour and the scripted assembly, and the means to run and judge them with no ROS."""
