"""Joining the episodes of several collections, if one dataset can describe them all."""

from collections.abc import Sequence

from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.export.selection import Choice, Selection, select
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import Robot


def merged(collections: Sequence[Collection], choice: Choice) -> Selection:
    """Return the chosen episodes of every collection. Raises `TeleopError` naming two that do not fit."""
    first, *others = collections
    if not others:
        return select(first, choice)
    folders = [each.folder.resolve() for each in collections]
    for other in others:
        if folders.count(other.folder.resolve()) > 1:
            raise TeleopError(f"{other.folder} is named twice; name it once")
        if difference := _difference(first.load()[0], other.load()[0]):
            raise _misfit(first, other, f"their robots differ in {difference}")
    selections = [select(each, choice, f"{each.folder.name}/") for each in collections]
    ours, has_parts = selections[0], all(each.has_parts for each in selections)
    remarks = [line for each in selections for line in each.remarks]
    for other, theirs in zip(others, selections[1:], strict=True):
        if _pictures_of(ours) != _pictures_of(theirs):
            problem = f"one has {_pictures_of(ours)}, and the other {_pictures_of(theirs)}"
            raise _misfit(first, other, problem, ", or add --no-images")
        if ours.cameras != theirs.cameras:
            remarks.append(
                f"{other.folder.name}: its pictures are scaled and cropped to the sizes of "
                f"{first.folder.name}'s"
            )
        if _parts_of(first) != _parts_of(other):
            if not ours.cameras:
                problem = (
                    "their scenes have different parts, and there are no pictures to show that"
                )
                raise _misfit(first, other, problem)
            remarks += ["the dataset has no part poses, as the scenes' parts differ"] * has_parts
            has_parts = False
    sources = [source for each in selections for source in each.sources]
    return Selection(sources, ours.pictures, ours.cameras, has_parts, remarks)


def _misfit(first: Collection, other: Collection, problem: str, also: str = "") -> TeleopError:
    return TeleopError(
        f"{first.folder} and {other.folder} do not fit in one dataset: {problem}; export each "
        f"alone{also}"
    )


def _difference(ours: Robot, theirs: Robot) -> str:
    """Return what would give a state or an action another meaning on the other robot, if anything."""
    if (ours.arms.keys(), ours.commanded_joints) != (theirs.arms.keys(), theirs.commanded_joints):
        return f"their joints ({ours.urdf.name} and {theirs.urdf.name})"
    if ours.torso_joints != theirs.torso_joints:
        return "their torsos' joints"
    for arm in ours.arms:
        if ours.stroke(arm) != theirs.stroke(arm):
            return f"the travel of arm {arm}'s gripper"
        if _chain(ours, arm) != _chain(theirs, arm):
            return f"the mounting, the links or the tool of arm {arm}"
    return ""


def _chain(robot: Robot, arm: str) -> list[object]:
    joints = robot.urdf.chains[robot.arms[arm].tool]
    return [(each.name, each.kind, each.origin, each.axis) for each in joints]


def _pictures_of(selection: Selection) -> str:
    """Describe the pictures by all that must match. Real ones can be scaled, so their sizes may differ."""
    if selection.pictures == "none":
        return "no pictures"
    cameras = (
        name if selection.pictures == "real" else f"{name} ({width} x {height})"
        for name, (width, height) in sorted(selection.cameras.items())
    )
    is_mixed = selection.pictures == "real" and selection.sources[0].episode.notes.simulated
    beside = " beside a simulated robot" * is_mixed
    return f"{selection.pictures} pictures from {', '.join(cameras)}{beside}"


def _parts_of(collection: Collection) -> tuple[list[str], list[str]]:
    scene = collection.load()[1]
    return scene.part_names, list(scene.joints)
