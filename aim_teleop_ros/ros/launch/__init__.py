"""The launch files' arguments, and the processes that they start."""
