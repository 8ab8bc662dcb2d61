"""The next step toward a scene's goals, worked out from where the robot and the parts are."""
