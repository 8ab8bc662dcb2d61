"""Encoding an answer as one datagram, within the size limit."""

from collections.abc import Sequence

from msgspec.structs import replace

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link import signing, wire
from aim_teleop_ros.link.answers import CUT, ArmReport, EeState
from aim_teleop_ros.link.checklist import Item, cut


def _shorten_whys(arms: Sequence[ArmReport], excess: int) -> None:
    """Drop clauses from the arms' `why`, the longest first, until `excess` bytes are saved."""
    while excess > 0 and any(arm.why for arm in arms):
        arm = max(arms, key=lambda each: (each.why.count("; "), len(each.why)))
        excess -= len(wire.encode(arm))
        arm.why = arm.why.rpartition("; ")[0]
        excess += len(wire.encode(arm))


def _shortened(text: str, excess: int, least: int) -> str:
    """Drop whole words from `text` to save `excess` bytes, but leave room for `least` bytes."""
    room = max(least, len(wire.encode(text)) - len('""') - excess)
    if cut(text, room) == text:
        return text
    kept = cut(text.removesuffix(CUT), max(0, room - len(CUT))).rpartition(" ")[0]
    return kept + CUT


def _coarsen(answer: EeState) -> None:
    """Round the poses to 0.1 mm, and leave out the list of frames, which never changes."""
    answer.frames = ()
    for pose in filter(
        None, (answer.world, *(x for arm in answer.arms for x in (arm, arm.home, arm.measured)))
    ):
        rounded = wire.pose_fields(Pose(pose.p, pose.q), 4)
        pose.p, pose.q = rounded["p"], rounded["q"]


def _keep_first_causes(answer: EeState) -> None:
    for arm in answer.arms:
        arm.clamped = arm.clamped[:1]


def fitted(answer: EeState, key: bytes | None) -> bytes:
    """Return `answer` signed with `key`. If it is too long, its texts are shortened before all else."""
    datagram = signing.sign(wire.encode(answer), key)
    if len(datagram) <= wire.MAX_BYTES:
        return datagram
    _shorten_whys(answer.arms, len(datagram) - wire.MAX_BYTES)
    if answer.scene and (page := answer.scene.task):  # The recorder's alarm matters more.
        answer.scene.task = replace(page, goals=tuple(Item(g.name, g.met) for g in page.goals))
    datagram = signing.sign(wire.encode(answer), key)
    for field, least in (("refused", 60), ("message", 60), ("message", 0), ("refused", 0)):
        if (excess := len(datagram) - wire.MAX_BYTES) > 0 and (text := getattr(answer, field)):
            setattr(answer, field, _shortened(text, excess, least))
            datagram = signing.sign(wire.encode(answer), key)
    for shorten in (_coarsen, _keep_first_causes):
        if len(datagram) > wire.MAX_BYTES:
            shorten(answer)
            datagram = signing.sign(wire.encode(answer), key)
    return datagram
