"""The topics that a recording holds. Names with no leading slash move with the namespace."""

from typing import NamedTuple

JOINT_STATE = "sensor_msgs/msg/JointState"
TF = "tf2_msgs/msg/TFMessage"
STRING = "std_msgs/msg/String"
TARGETS = "aim_teleop/msg/EeTargets"
STATUS = "aim_teleop/msg/TeleopStatus"
TICK = "aim_teleop/msg/Tick"
TICK_CONTEXT = "aim_teleop/msg/TickContext"
TASK = "aim_teleop/msg/Task"
SEED = "std_msgs/msg/UInt32"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"


class Topic(NamedTuple):
    name: str
    type: str
    reliable: bool = True  # A best-effort subscription matches either kind of publisher.
    latched: bool = False


ROBOT = (
    Topic("joint_states", JOINT_STATE, reliable=False),
    Topic("robot_description", STRING, latched=True),
    Topic("diagnostics", DIAGNOSTICS, reliable=False),
)
FRAMES = (Topic("/tf", TF, reliable=False), Topic("/tf_static", TF, latched=True))
TELEOP = (
    Topic("teleop/targets", TARGETS),
    Topic("teleop/filtered_targets", TARGETS),
    Topic("joint_command", JOINT_STATE),
    Topic("teleop/tick", TICK, latched=True),
    Topic("teleop/tick_context", TICK_CONTEXT, latched=True),
    Topic("teleop/status", STATUS),
    Topic("sim/scene_resets", SEED),
    Topic("sim/task", TASK, latched=True),
)
TWIN_BESIDE_TELEOP = tuple(each._replace(name=f"twin/{each.name}") for each in ROBOT)
