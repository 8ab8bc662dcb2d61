"""The twin's launch arguments and processes, for twin.launch.py and for `twin:=` beside teleop."""

from collections.abc import Mapping
from typing import Any

from aim_teleop_ros.nodes.launching import BOOLEAN, NAMESPACE, Argument, process, state_publisher
from aim_teleop_ros.twin import Settings, load_calibration, twin_urdf
from aim_teleop_ros.twin.settings import DECLARATIONS

ARGUMENTS = (
    *(Argument(*each) for each in DECLARATIONS),
    Argument("sim", "none", "a simulator that shows the twin", ("none", "isaac")),
    Argument("console", "true", "serve the browser console", BOOLEAN),
    Argument("console_port", "8080", "the console's TCP port"),
    Argument("rviz", "false", "start rviz2", BOOLEAN),
    Argument("record", "", "folder of a new bag"),
    NAMESPACE,
)


def twin_actions(values: Mapping[str, str], *, essential: bool = True) -> list[Any]:
    """The twin's node and its tf. `values` are of ARGUMENTS; any left out takes its default.

    Unless the twin is `essential`, the rest of the launch outlives it.
    """
    parameters = {each.name: values.get(each.name, each.default) for each in DECLARATIONS}
    namespace = values.get("namespace", "")
    # Read here as well as in the node, so that a faulty file stops the launch before it starts.
    settings = Settings(**parameters)
    remappings = [("joint_states", settings.load_config().joint_states_topic)]
    urdf = twin_urdf(load_calibration(settings.calibration, settings.joint_names))
    return [
        process("iot_twin", namespace, parameters, essential=essential),
        state_publisher(urdf, namespace, essential=essential, remappings=remappings),
    ]
