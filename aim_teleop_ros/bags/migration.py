"""Converting our messages from the form in which an older release recorded them to today's."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.terms import Cause, Progress, Reason

OURS = "aim_teleop/msg/"
TICK_CONTEXT = f"{OURS}TickContext"  # Release 0.1.0 recorded a part of each tick in this message.
# Each message of release 0.1.0 that has changed since.
_FIELDS_IN_0_1_0 = {
    "ArmStatus": """string id, string mode, bool following, string[] clamped, string message,
        geometry_msgs/Pose target, geometry_msgs/Pose commanded, geometry_msgs/Pose measured,
        float64 position_error, float64 orientation_error, float64 grip, uint32 seed_count,
        string fixture, float64 fixture_offset""",
    "ArmTarget": """string id, string ee_frame, geometry_msgs/Pose pose, bool has_grip, float64 grip,
        string mode, float64 too_far, string fixture, geometry_msgs/Pose fixture_pose""",
    "EeTargets": """std_msgs/Header header, string sender, string session_id, uint64 seq, bool has_t,
        float64 t, float64 age, bool clutch, bool precision, bool reset, bool estop,
        bool clear_estop, string anchor, string inputs, ArmTarget[] arms, uint32 reset_count,
        uint32 engage_count, uint32 clutch_count, uint32 estop_count, uint32 clear_count""",
    "Reference": """std_msgs/Header header, string[] name, float64[] position, string[] mode,
        string driver""",
    "TeleopStatus": """std_msgs/Header header, string state, string message, string owner,
        bool precision, uint32 reset_count, float64 latency, ArmStatus[] arms""",
    "Tick": """std_msgs/Header header, uint64 number, float64 time, float64 time_scale,
        float64 duration, float64 budget, bool has_targets, EeTargets targets,
        float64 targets_received, bool filtered, sensor_msgs/JointState measured,
        geometry_msgs/TransformStamped[] frames, bool estop, bool clear_estop, bool restart,
        string parameters, string state, sensor_msgs/JointState command""",
    "TickContext": """float64 time, JointReport[] reports, uint32 state_publishers,
        uint32 command_listeners, string rival""",
}
_EMPTY = {"string": "", "bool": False, "float64": 0.0}


@cache
def types_of_0_1_0() -> Typestore:
    """Return the message types of release 0.1.0, for a bag that was recorded without definitions."""
    types = {name: each for name, each in known_types().fielddefs.items() if name.startswith(OURS)}
    for name, fields in _FIELDS_IN_0_1_0.items():
        types |= get_types_from_msg("\n".join(map(str.strip, fields.split(","))), OURS + name)
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(types)
    return store


def is_outdated(name: str, types: Typestore) -> bool:
    """Return whether `types` defines our message `name` differently from today."""
    today = known_types()
    is_ours = name.startswith(OURS) and name in today.fielddefs
    return is_ours and types.hash_rihs01(name) != today.hash_rihs01(name)


def migrated(old: Any, name: str) -> Any:
    """Return the message `old` as today's type `name`. Any field that it lacks is left empty."""
    fields = known_types().fielddefs[name][1]
    new: Any = known_types().types[name](
        *[_value(getattr(old, field, None), *kind) for field, kind in fields]
    )
    if name == f"{OURS}ArmTarget" and new.mode.startswith(f"{Mode.JOINTS} "):
        new.mode, *positions = new.mode.split()  # They used to follow the name of the mode.
        new.joints = np.array(positions, float)
    elif name == f"{OURS}ArmStatus" and new.mode == Mode.TRAVEL and not hasattr(old, "travel"):
        new.travel = str(_progress_of(old))
    return new


def _value(old: Any, node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.BASE:
        return _EMPTY.get(detail[0], 0) if old is None else old
    if node == Nodetype.NAME:
        return migrated(old, detail) if old is None or detail.startswith(OURS) else old
    item_node, item = detail[0]
    if old is None:
        return np.zeros(0, item[0]) if item_node == Nodetype.BASE and item[0] != "string" else []
    return [_value(each, item_node, item) for each in old] if item_node == Nodetype.NAME else old


def _progress_of(arm: Any) -> Progress:
    """Infer `travel`. An arm that planned had a message, and one that had arrived no further target."""
    if Cause.NO_PATH in arm.clamped:
        return Progress.NO_PATH
    if arm.message and not arm.clamped:
        return Progress.PLANNING
    return Progress.ARRIVED if arm.target == arm.commanded else Progress.MOVING


def add_context(tick: Any, context: Any) -> None:
    """Fill today's msg/Tick `tick` from the msg/TickContext that was recorded beside it."""
    tick.has_reports, tick.reports = True, context.reports
    tick.state_publishers = context.state_publishers
    tick.command_listeners = context.command_listeners
    if context.rival:
        tick.conflict.reason, tick.conflict.text = str(Reason.COMMAND_CONFLICT), context.rival
