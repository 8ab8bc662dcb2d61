"""What `follower:=` implies for the rest of a launch, and what it rules out."""

from collections.abc import Mapping
from typing import Any

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import Parameters, follower_in
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.servos.bus import Bus
from aim_teleop_ros.servos.drives import inspect
from aim_teleop_ros.servos.identity import check_robot, read_calibration_file


def with_follower(given: Mapping[str, str], from_file: Mapping[str, Any]) -> Mapping[str, str]:
    """Return the launch arguments with the robot and the simulator that a follower implies."""
    merged = {**from_file, **given}
    if not (port := follower_in(merged)):
        if name := next((n for n in ("follower_calibration", "follower_exit") if n in given), ""):
            raise TeleopError(f"{name}:= needs a follower; add follower:=PORT")
        return given
    if given.get("sim", "none") != "none":
        raise TeleopError(f"follower:= drives a real arm; leave out sim:={given['sim']}")
    return {"sim": "none", "robot": str(merged.get("robot", "so101")), **given, "follower": port}


def follower_drives(parameters: Parameters, robot: Robot, use_sim_time: bool) -> dict[str, Any]:
    """Check the follower without writing to it, and return the parameters of its drives."""
    if parameters.controller_names:
        raise TeleopError("follower:= drives the servos itself; leave out controllers:=")
    if use_sim_time:
        raise TeleopError("follower:= drives a real arm in real time; leave out use_sim_time:=")
    check_robot(robot)
    file = read_calibration_file(parameters.follower_calibration)
    return inspect(Bus(parameters.follower_port, "follower"), file)
