"""The launch files' arguments, and the processes that those call for."""
