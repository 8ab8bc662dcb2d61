"""Finding or provisioning ROS 2. Standard library only, as it runs before anything is installed."""
