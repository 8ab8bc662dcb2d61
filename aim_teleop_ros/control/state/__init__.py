"""The robot's measured state: its joints, its frames, what it holds, and whether to trust it."""
