class AnyRobot:
    """A `RobotView` that takes every name, for testing the link alone."""

    def frame(self, name):
        return name

    def ee_frame(self, arm_id, name):
        return name

    def other_stops(self):
        return 0

    def describe(self, frame):
        return {"frame": frame or "", "state": "idle", "arms": []}
