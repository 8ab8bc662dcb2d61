"""Where to go: the joint displacement that takes each arm toward its goal."""
