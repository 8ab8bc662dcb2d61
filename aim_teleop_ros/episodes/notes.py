"""The format of episode.json, which says what an episode's bag shows and whether it is good."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from aim_teleop_ros.formats import Format
from aim_teleop_ros.geometry import Pose, Vector
from aim_teleop_ros.scene.look import Look
from aim_teleop_ros.scene.state import SceneState

NOTES = "episode.json"
VERSION = 2
Version = Annotated[
    int, Meta(ge=1, le=VERSION, description="1 or 2; a later one needs a later aim_teleop")
]
# "drawn" also covers a simulated episode with no pictures in its bag, since an export draws those.
Pictures = Literal["drawn", "real", "none"]
Size = tuple[int, int]  # width and height, in pixels


class Turn(Format, frozen=True):
    at: float  # s into the episode
    driver: str  # as in msg/Reference


class GraspOffset(Format, frozen=True):
    arm: str
    part: str
    xyz: Vector  # m from the demonstration's grasp, in the tool's frame
    turn: float  # rad about the tool's z axis


class Disturbance(Format, frozen=True):
    arm: str
    at: float  # s into the episode
    joints: tuple[float, ...]  # the greatest error in each of the arm's joints, from base to tool


class Draw(Format, frozen=True):
    """The values that multiplying drew for one episode, within its scene's `Variation`."""

    start: dict[str, float]  # the arms' joints
    pace: float  # as a multiple of the demonstration's
    masses: dict[str, float]  # as multiples of the scene's, by part
    frictions: dict[str, float]
    look: Look
    grasps: tuple[GraspOffset, ...] = ()
    disturbances: tuple[Disturbance, ...] = ()


class Notes(Format, frozen=True, omit_defaults=False):
    task: str
    seed: int
    seconds: float
    parts: dict[str, tuple[float, ...]]  # at the start: x, y, z, and the quaternion with w first
    goals: dict[str, bool]  # whether each was met at the end, as `success.Judge` has it
    turns: tuple[Turn, ...]
    namespace: str = ""
    made_from: str = ""  # the episode that it was multiplied from
    source: str = ""  # the digest of the one demonstration that it was multiplied from
    cell: str = ""  # the identity of the robot's, the scene's and the meshes' files
    verdict: Literal["success", "failure"] = "failure"
    why_not: str = ""  # the reason for a failure
    damage: tuple[str, ...] = ()  # each fault in the recording itself
    simulated: bool = True
    pictures: Pictures = "drawn"
    cameras: dict[str, Size] = field(default_factory=dict)  # those whose pictures are in the bag
    has_stray_drawings: bool = False  # Version 1 drew onto a real robot's camera topics.
    drove_torso: bool = False  # whether the torso was driven at any time
    variation: Draw | None = None  # if it was multiplied
    version: Version = 1

    @property
    def start_poses(self) -> SceneState:
        numbers: dict[str, Any] = self.parts
        return SceneState({name: Pose(each[:3], each[3:]) for name, each in numbers.items()})

    @property
    def drivers(self) -> list[str]:
        """The kinds of driver, in the order in which they first drove."""
        return list(dict.fromkeys(filter(None, (each.driver for each in self.turns))))

    @property
    def flaws(self) -> set[str]:
        """The marks that keep the episode out of an export: "failed" and "damaged"."""
        marks = {"failed": self.verdict == "failure", "damaged": self.damage}
        return {name for name, applies in marks.items() if applies}

    @property
    def succeeded(self) -> bool:
        return not self.flaws

    @property
    def reasons(self) -> str:
        """The flaws and their causes as one line, or an empty string if there are none."""
        damaged = [f"damaged: {self.damage[0]}"] if self.damage else []
        return "; ".join(damaged + [f"failed: {self.why_not}"] * ("failed" in self.flaws))
