"""The arguments of teleop.launch.py, and the processes that it starts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from aim_teleop_ros import files
from aim_teleop_ros.control.drives.model import drive_model
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.ports import lacks_key, require_key
from aim_teleop_ros.link.signing import read_key
from aim_teleop_ros.parameter_file import read_parameter_file
from aim_teleop_ros.parameters import NODES, Parameters, declarations
from aim_teleop_ros.robot import Robot, load_robot
from aim_teleop_ros.ros.launch.arguments import BOOLEAN, NAMESPACE, Argument, with_defaults
from aim_teleop_ros.ros.launch.follower import follower_drives, with_follower
from aim_teleop_ros.ros.launch.isaac import ISAAC, isaac_actions, stage_of
from aim_teleop_ros.ros.launch.learning import (
    LEARNING,
    cameras_for,
    learning_actions,
    with_new_layout,
)
from aim_teleop_ros.ros.launch.processes import process, state_publisher, warnings
from aim_teleop_ros.ros.launch.recording import recorder_actions
from aim_teleop_ros.ros.launch.viewers import DRIVING, HEADSET, VIEWERS, viewer_actions
from aim_teleop_ros.scene.loading import fixtures_of, load_scene
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.sim.behaviour import BEHAVIOURS
from aim_teleop_ros.sim.drives import drive_parameters
from aim_teleop_ros.sim.isaac.plan import teleop_plan

_DECLARED = {each.name: each for each in declarations()}
_TWIN = ("config", "endpoint", "calibration", "units")
_PARAMETERS = (
    "robot",
    "scene",
    "bind",
    "port",
    "state_port",
    "anchor",
    "assume_clutch",
    "key_file",
    "filter",
    "torso",
    "fixtures",
    "replay",
    "controllers",
    "controller_manager",
    "follower",
    "follower_calibration",
    "follower_exit",
)


def _parameter_argument(name: str) -> Argument:
    each = _DECLARED[name]
    choices = BOOLEAN if isinstance(each.default, bool) else each.choices
    return Argument(name, each.doc, str(each.default).lower(), choices)


ARGUMENTS = (
    Argument(
        "sim",
        "The simulator to start; none if something else serves the joint topics, or with controllers "
        "or a follower",
        "mujoco",
        ("mujoco", "isaac", "none"),
    ),
    *map(_parameter_argument, _PARAMETERS),
    Argument(
        "drive_lag",
        "The seconds by which the drives trail their command, or 0 for no compensation; by default "
        "that of a robot that we build, of a follower or of the scene's drives, and otherwise 0",
    ),
    *VIEWERS,
    *DRIVING,
    *HEADSET,
    Argument("joy", "Whether a gamepad on /joy drives", "false", BOOLEAN),
    *LEARNING,
    Argument("record", "The folder of a new bag in which to record the run"),
    Argument(
        "twin",
        "The source of an SO-101 twin to run as well, in the namespace twin",
        "none",
        ("none", "aws", "mqtt", "synthetic"),
    ),
    *(
        Argument(
            f"twin_{name}",
            f"The {name} argument of twin.launch.py, for the twin that twin:= starts",
        )
        for name in _TWIN
    ),
    Argument(
        "composed",
        "Whether the three teleop nodes share one process, rather than having one each",
        "true",
        BOOLEAN,
    ),
    Argument(
        "seed",
        "The seed that scatters the scene's parts; 0 leaves them where the scene puts them. A "
        "collection that is continued starts by default on one that it lacks",
        "0",
    ),
    Argument(
        "sim_behaviour",
        "Which of the habits of Isaac Sim's bridge the built-in simulator imitates",
        "ideal",
        tuple(BEHAVIOURS),
    ),
    *ISAAC,
    Argument(
        "params_file", "A ROS 2 parameter file for the teleop nodes; launch arguments win over it"
    ),
    Argument(
        "use_sim_time",
        "Whether to take stamps from /clock, and scale motion to its pace; true with sim:=isaac",
        "false",
        BOOLEAN,
    ),
    NAMESPACE,
)


def _known_drives(
    values: Mapping[str, str], robot: Robot, scene: Scene, use_sim_time: bool, has_lag: bool
) -> dict[str, Any]:
    """Return the drive parameters of a robot that we simulate, or else those that the scene gives."""
    behaviour = BEHAVIOURS[values["sim_behaviour"]]
    if values["sim"] == "mujoco" and (use_sim_time or behaviour.real_time_factor == 1.0):
        return drive_parameters(robot, behaviour.sags, scene.drives)
    is_isaac = values["sim"] == "isaac" and use_sim_time
    scene_gives_them = (is_isaac or values["sim"] == "none") and scene.drives.arm and not has_lag
    if (is_isaac and not values["usd"]) or scene_gives_them:
        return drive_parameters(robot, False, scene.drives)
    return {}


def _from_file(given: Mapping[str, str]) -> dict[str, Any]:
    file = given.get("params_file")
    return read_parameter_file(file, given.get("namespace", "")) if file else {}


def _with_simulator(given: Mapping[str, str]) -> Mapping[str, str]:
    """Default `sim` to none for a follower and under ros2_control, where the robot is a real one."""
    given = with_follower(given, from_file := _from_file(given))
    merged = {**from_file, **given}
    if not Parameters(controllers=str(merged.get("controllers", ""))).controller_names:
        return given
    if given.get("sim") == "mujoco":
        raise TeleopError("the built-in simulator has no controllers; leave out sim:=mujoco")
    return {"sim": "none", **given}


def _settings(given: Mapping[str, str]) -> tuple[Parameters, Robot, Scene, bool]:
    """Return the parameters, robot, scene and `use_sim_time`. A bad file fails here, before any start."""
    values, merged = with_defaults(ARGUMENTS, given), _from_file(given)
    merged |= {name: given[name] for name in (*_PARAMETERS, "use_sim_time") if name in given}
    # Isaac Sim stamps with its own time, and is often slower than the wall's.
    use_sim_time = merged.pop("use_sim_time", values["sim"] == "isaac")
    use_sim_time = files.convert(use_sim_time, bool, "use_sim_time")
    robot = load_robot(merged.get("robot", "r1"))
    if not merged.get("scene") and "fixtures" not in merged and values["sim"] != "none":
        # A scene that is named brings its fixtures with it.
        merged["scene"] = robot.profile.scene
    if values["drive_lag"]:
        merged["drive_lag"] = values["drive_lag"]
    merged["record_ticks"] = values["record"].lower() not in ("", "none")
    parameters = Parameters().changed(merged, "launch arguments")
    scene = load_scene(parameters.scene, robot)
    known = _known_drives(values, robot, scene, use_sim_time, "drive_lag" in merged)
    if parameters.follower_port:  # A scene's drives describe a simulated robot.
        known = follower_drives(parameters, robot, use_sim_time)
    parameters = parameters.changed({k: v for k, v in known.items() if k not in merged})
    drive_model(parameters, robot)
    if parameters.torso == "auto" and not robot.torso_joints:
        raise TeleopError(
            f"torso:=auto needs a torso group, which the profile {parameters.robot} lacks; add one, "
            "or leave torso:= out"
        )
    fixtures_of(parameters, scene)
    read_key(parameters.key_file)
    return parameters, robot, scene, use_sim_time


def launch_actions(given: Mapping[str, str]) -> list[Any]:
    given = with_new_layout(_with_simulator(given))
    values = with_defaults(ARGUMENTS, given)
    parameters, robot, scene, use_sim_time = _settings(given)
    page_bind = parameters.bind
    if values["headset"] == "true" and lacks_key(page_bind, parameters.key_file):
        parameters = parameters.changed({"bind": "127.0.0.1"})  # The page has its own pairing.
    require_key(parameters)
    namespace, clock = values["namespace"], [("/clock", "clock")]
    if not (values["seed"].isdecimal() and int(values["seed"]) < 1 << 32):
        raise TeleopError(f"seed:={values['seed']} is not valid; expected a whole number from 0")

    cameras = cameras_for(values, robot, scene)
    learning = learning_actions(values, parameters, cameras, use_sim_time)

    defaults = msgspec.structs.asdict(Parameters())
    changed = {k: v for k, v in msgspec.to_builtins(parameters).items() if v != defaults[k]}
    changed["use_sim_time"] = use_sim_time
    stages = ("teleop",) if values["composed"] == "true" else NODES
    actions = [process(stage, namespace, changed, remappings=clock) for stage in stages]
    # A driver publishes its own description and tf, and its controller manager might load ours.
    if not parameters.controller_names:
        actions.append(state_publisher(robot.urdf.text, namespace, use_sim_time, remappings=clock))
    actions += warnings(robot.mesh_warnings)
    seed = int(values["seed"])
    cell = {"robot": parameters.robot, "scene": parameters.scene, "seed": seed}
    if values["sim"] != "mujoco" and scene.goals:
        judge = cell | {"use_sim_time": use_sim_time}
        actions.append(process("task_judge", namespace, judge, essential=False, remappings=clock))
    if values["sim"] == "mujoco":
        simulator = cell | {"behaviour": values["sim_behaviour"], "stamp_sim_time": use_sim_time}
        actions.append(process("mujoco_sim", namespace, simulator))
    elif values["sim"] == "isaac":
        plan = teleop_plan(robot, scene, stage_of(values), namespace, seed, cameras.drawn)
        actions += isaac_actions(values, plan)
    if values["joy"] == "true":
        link = {name: getattr(parameters, name) for name in ("bind", "port", "key_file")}
        link["angles"] = values["angles"]
        actions.append(process("joy_sender", namespace, link, essential=False))
    topic = ""
    if values["twin"] != "none":
        from aim_teleop_ros.ros.launch.twin import twin_actions, twin_topic

        twin = {"source": values["twin"], "namespace": str(Path(namespace, "twin"))}
        twin |= {name: values[f"twin_{name}"] for name in _TWIN if values[f"twin_{name}"]}
        actions += twin_actions(twin, essential=False)
        topic = twin_topic(twin)
    actions += viewer_actions(values, topic, parameters, use_sim_time, cameras.names, page_bind)
    actions += recorder_actions(values, cameras=cameras.names)
    return actions + learning
