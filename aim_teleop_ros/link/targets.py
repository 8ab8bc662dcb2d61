"""The operator's wishes, as the receiver hands them to control. They mirror msg/EeTargets."""

from msgspec import Struct
from msgspec.structs import replace

from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.terms import Anchoring


class ArmTarget(Struct, frozen=True):
    """One entry of a packet's `arms`."""

    id: str  # "L" or "R"
    pose: Pose  # of `ee_frame`, in the packet's `frame`
    ee_frame: str = ""  # empty for the tool frame
    grip: float | None = None  # 0 closed to 1 open; None leaves it as it is
    mode: str = Mode.FREE.value
    # The next four are set only by the targeting stage.
    too_far: float = 0.0  # m; above 0 the arm holds
    fixture: str = ""
    fixture_pose: Pose = IDENTITY
    follows_joint: bool = False  # whether the fixture is the joint of a held part
    joints: tuple[float, ...] = ()  # from base to tool; with the mode "joints", in place of `pose`
    goal_id: int | None = None  # the sender's number for a goal in `travel`


class Targets(Struct, frozen=True):
    """The owner's last accepted packet, and how often each edge has come from any sender.

    An edge is counted so that a stage which sees only the latest value cannot miss one.
    """

    received: float  # s, on the receiver's monotonic clock
    sender: str = ""  # address and port; empty if nobody has sent more than a stop
    session_id: str = ""
    seq: int = 0
    t: float | None = None
    frame: str = "torso"
    clutch: bool = False
    precision: bool = False
    reset: bool = False
    estop: bool = False
    clear_estop: bool = False
    anchor: str = Anchoring.ON_RESET.value
    inputs: str = ""
    arms: tuple[ArmTarget, ...] = ()
    reset_count: int = 0
    engage_count: int = 0
    clutch_count: int = 0
    estop_count: int = 0
    clear_count: int = 0
    clutch_ignored: str = ""  # why `clutch` is false although the sender holds it
    filter: str = ""  # "lowpass" or "adaptive"; empty leaves it to the parameter of that name
    linked: bool = False  # the tools keep their relative pose
    torso_lift: float = 0.0  # -1 to 1, a share of the top speed; positive raises the torso
    torso_turn: float = 0.0  # likewise; positive turns it left
    torso_joints: tuple[float, ...] = ()  # positions to follow, in place of those two

    @property
    def owner(self) -> str:
        """The name under which the sender is known."""
        return self.session_id or self.sender


def superseding(unread: Targets, new: Targets) -> Targets:
    """`new`, with the arms that only `unread` named: a sender may use a datagram for each arm."""
    named = {arm.id for arm in new.arms}
    kept = tuple(arm for arm in unread.arms if arm.id not in named)
    same = ("owner", "frame", "anchor", "clutch", "engage_count", "reset_count")
    if kept and all(getattr(unread, field) == getattr(new, field) for field in same):
        return replace(new, arms=new.arms + kept)
    return new
