"""The built-in simulator, which builds and steps a MuJoCo model of a robot and a scene."""
