"""The built-in simulator: a MuJoCo model of a robot and a scene, and its stepping."""
