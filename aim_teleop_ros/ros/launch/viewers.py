"""The processes for `console:=`, `headset:=` and `rviz:=`. The launch continues if one dies."""

import atexit
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from launch.actions import LogInfo

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.ros.launch.arguments import BOOLEAN, Argument
from aim_teleop_ros.ros.launch.learning import keeps_episodes
from aim_teleop_ros.ros.launch.processes import is_installed, process
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.senders.policy.playing import Options
from aim_teleop_ros.senders.scripting.scripts import names_policy, read_waypoints

VIEWERS = (
    Argument("console", "Whether to serve the browser console", "true", BOOLEAN),
    Argument("console_port", "The console's TCP port, on loopback", "8080"),
    Argument("rviz", "Whether to start rviz2", "false", BOOLEAN),
)
DRIVING = (
    Argument(
        "console_script",
        "The waypoint file, the model's folder or the policy's ws:// address for the console's "
        "Script button; by default the scene's script",
    ),
    Argument(
        "policy_features",
        "The dataset that the console's policy was trained on, or a file that gives its keys, "
        "cameras and units; by default what its server announces",
    ),
    Argument("policy_wait", "Seconds that the console waits for a policy's first answer", "120"),
    Argument(
        "angles",
        "Whether the console and its script turn by the right-hand rule (ros) or the left (aim)",
        "ros",
        ("ros", "aim"),
    ),
)
HEADSET = (
    Argument("headset", "Whether to serve the WebXR page, over TLS", "false", BOOLEAN),
    Argument("headset_port", "That page's TCP port, on the address bind", "8443"),
)


def viewer_actions(
    values: Mapping[str, str],
    twin_topic: str,
    teleop: Parameters | None = None,
    use_sim_time: bool = False,
    cameras: Sequence[str] = (),
    page_bind: str = "127.0.0.1",
) -> list[Any]:
    """Return the processes of the viewers that the launch arguments `values` switch on.

    With `teleop`, a twin is in the namespace `twin`; without, it is alone, and can only be viewed.
    The headset's page listens on the address `page_bind`.
    """
    namespace, actions = values.get("namespace", ""), []
    shown = {"cameras": " ".join(cameras)}
    if values.get("console") == "true":
        parameters = (
            _console_parameters(values, teleop, cameras) | {"twin_topic": twin_topic} | shown
        )
        actions.append(process("console", namespace, parameters, essential=False))
    if teleop and values.get("headset") == "true":
        parameters = _of_the_stack(teleop) | _port(values, "headset_port") | shown
        parameters["page_bind"] = page_bind
        actions.append(process("headset", namespace, parameters, essential=False))
    if values.get("rviz") == "true":
        actions.append(_rviz("teleop" if teleop else "twin", namespace, use_sim_time))
    return actions


def _port(values: Mapping[str, str], name: str) -> dict[str, Any]:
    if not (values[name].isdecimal() and 0 < int(values[name]) < 65536):
        raise TeleopError(f"{name}:={values[name]} is not valid; expected 1 to 65535")
    return {name: int(values[name])}


def _of_the_stack(teleop: Parameters) -> dict[str, Any]:
    names = ("robot", "scene", "bind", "port", "key_file", "fixtures")
    return {name: getattr(teleop, name) for name in names}


def _check_policy(name: str, teleop: Parameters, cameras: Sequence[str]) -> None:
    from aim_teleop_ros.visuomotor.running import Policy

    policy, robot = Policy.named(name), load_robot(teleop.robot)
    policy.check_fit(robot, load_scene(teleop.scene, robot))
    if lacking := [each for each in policy.cameras if each not in cameras]:
        raise TeleopError(
            f"{name} needs the camera {lacking[0]}, which this launch does not have; give it in "
            "the scene, camera_devices:= or camera_topics:=, and leave out cameras:=false"
        )


def _console_parameters(
    values: Mapping[str, str], teleop: Parameters | None, cameras: Sequence[str]
) -> dict[str, Any]:
    port = _port(values, "console_port")
    if teleop is None:
        return port | {"robot": ""}
    if names_policy(script := values["console_script"]):  # A fault must stop the launch at once.
        _check_policy(script, teleop, cameras)
    elif script:
        read_waypoints(script)
    policy = {name: values[name] for name in ("policy_features", "policy_wait")}
    Options.parsed(*policy.values())  # likewise
    driving = {"script": script, "angles": values["angles"], "task": values["task"]}
    driving["episodes"] = values["episodes"] if keeps_episodes(values) else ""
    return _of_the_stack(teleop) | port | driving | policy | {"twin_namespace": "twin"}


def layout_for(name: str, namespace: str) -> Path:
    """Return the shipped rviz2 layout, or a temporary copy with frame names in `namespace`."""
    shipped = CONFIG / f"{name}.rviz"
    if not namespace:
        return shipped
    layout = yaml.safe_load(shipped.read_text())
    manager = layout["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = f"{namespace}/world"
    for display in manager["Displays"]:
        if "TF Prefix" in display:
            display["TF Prefix"] = namespace
    with tempfile.NamedTemporaryFile("w", suffix=".rviz", delete=False) as copy:
        yaml.safe_dump(layout, copy)
    atexit.register(os.unlink, copy.name)
    return Path(copy.name)


def _rviz(layout: str, namespace: str, use_sim_time: bool) -> Any:
    if not is_installed("rviz2", "rviz2"):
        return LogInfo(
            msg="rviz2 is not installed, so the rest goes on without it; install ros-jazzy-rviz2 "
            "and source /opt/ros/jazzy/setup.bash, or use the console"
        )
    return process(
        "rviz2",
        namespace,
        {"use_sim_time": use_sim_time},
        essential=False,
        package="rviz2",
        arguments=["-d", str(layout_for(layout, namespace))],
        remappings=[("/clock", "clock")],
    )
