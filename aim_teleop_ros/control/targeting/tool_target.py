"""What the pose filter hands to IK."""

from msgspec import Struct
from msgspec.structs import replace

from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.targets import ArmTarget, Targets
from aim_teleop_ros.link.terms import Anchoring
from aim_teleop_ros.robot.model import WORLD


class ToolTarget(Struct, frozen=True):
    """Where the tool of an arm that follows is to be, in this tick."""

    id: str  # of the arm
    pose: Pose  # world_from_tool
    mode: str = Mode.FREE
    grip: float | None = None  # None leaves the gripper as it is
    too_far: float = 0.0  # m from the sender's pose; above 0 the arm holds
    fixture: str = ""  # that `insert` has locked to
    fixture_pose: Pose = IDENTITY
    joints: tuple[float, ...] = ()  # If there are any, they are followed, and not `pose`.
    goal_id: int | None = None  # the sender's number for a goal in `travel`


def as_targets(accepted: Targets, tools: tuple[ToolTarget, ...]) -> Targets:
    """In the form that /teleop/filtered_targets and the adapter's log have."""
    arms = tuple(
        ArmTarget(**{name: getattr(tool, name) for name in ToolTarget.__struct_fields__})
        for tool in tools
    )
    return replace(accepted, frame=WORLD, anchor=Anchoring.ABSOLUTE.value, arms=arms)


def tools_in(filtered: Targets) -> tuple[ToolTarget, ...]:
    """The inverse of `as_targets`."""
    return tuple(
        ToolTarget(*[getattr(arm, name) for name in ToolTarget.__struct_fields__])
        for arm in filtered.arms
    )
