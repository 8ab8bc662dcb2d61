"""The twin's launch arguments and processes, for twin.launch.py and for `twin:=` beside teleop."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.ros.launch.arguments import NAMESPACE, Argument, with_defaults
from aim_teleop_ros.ros.launch.isaac import ISAAC, isaac_actions, stage_of
from aim_teleop_ros.ros.launch.processes import process, state_publisher
from aim_teleop_ros.ros.launch.recording import recorder_actions
from aim_teleop_ros.ros.launch.viewers import VIEWERS, viewer_actions
from aim_teleop_ros.ros.twin_model import FIXED, REPLACEABLE
from aim_teleop_ros.sim.isaac.plan import twin_plan
from aim_teleop_ros.twin import Settings, load_calibration, twin_urdf
from aim_teleop_ros.twin.settings import DECLARATIONS

ARGUMENTS = (
    *(Argument(each.name, each.description, each.default, each.choices) for each in DECLARATIONS),
    Argument("sim", "The simulator in which to show the twin, if any", "none", ("none", "isaac")),
    *ISAAC,
    *VIEWERS,
    Argument("record", "The folder of a new bag in which to record the twin"),
    NAMESPACE,
)


def _parameters(values: Mapping[str, str]) -> dict[str, str]:
    return {each.name: values.get(each.name, each.default) for each in DECLARATIONS}


def twin_topic(values: Mapping[str, str]) -> str:
    """Return the twin's joint states topic, relative to its namespace."""
    return Settings(**_parameters(values)).load_config().joint_states_topic


def launch_actions(given: Mapping[str, str]) -> list[Any]:
    return twin_actions(with_defaults(ARGUMENTS, given))


def twin_actions(values: Mapping[str, str], *, essential: bool = True) -> list[Any]:
    """Return the twin's node, its tf publisher, and the viewers and recorder that `values` ask for.

    An argument that `values` lack takes its default. Unless `essential`, the launch outlives the twin.
    """
    parameters, namespace = _parameters(values), values.get("namespace", "")
    # Read here as well as in the node, so that a faulty file stops the launch before it starts.
    settings, topic = Settings(**parameters), twin_topic(values)
    calibration = load_calibration(settings.calibration, settings.joint_names)
    urdf, simulator = twin_urdf(calibration), []
    if values.get("sim") == "isaac":
        joints = {own: (scale.name, scale.shift) for own, scale in calibration.joints.items()}
        full_topic = str(PurePosixPath("/", namespace, topic))
        plan = twin_plan(load_robot("so101"), urdf, joints, full_topic, stage_of(values))
        simulator = isaac_actions(values, plan)
    model = FIXED if values.get("sim") == "isaac" else REPLACEABLE
    return [
        process("iot_twin", namespace, parameters | {"model": model}, essential=essential),
        state_publisher(urdf, namespace, essential=essential, remappings=[("joint_states", topic)]),
        *simulator,
        *viewer_actions(values, topic),
        *recorder_actions(values, twin_topic=topic),
    ]
