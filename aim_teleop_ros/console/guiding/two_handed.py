"""The guide's steps while the hands are linked, or hold one part between them."""

from collections.abc import Sequence

from aim_teleop_ros.console.guiding.gripper import GripperState
from aim_teleop_ros.console.guiding.steps import Step
from aim_teleop_ros.geometry import vector
from aim_teleop_ros.scene.task import Standing

_OVER = 0.003  # m sideways, within which a part counts as over its place


def _carry(standing: Standing) -> Step:
    part, verdict = standing.part, standing.verdict
    if vector.norm(verdict.across) > _OVER:
        return Step(f"Lift {part} clear, and carry it to its place", by=verdict.across)
    if verdict.tilt:
        return Step(f"Tilt the hands until {part} is upright")
    if verdict.spin:
        return Step(f"Turn {part}", turn=-verdict.spin)
    return Step(f"Put {part} in its place", by=vector.add(verdict.across, verdict.along))


def two_handed(
    standings: Sequence[Standing], hands: Sequence[GripperState], is_linked: bool
) -> tuple[int | None, Step] | None:
    """Return a goal's index and the step, or None if the guide's steps for one arm apply."""
    held = {hand.held for hand in hands}
    part = held.pop() if len(hands) > 1 and len(held) == 1 else ""
    unmet = [index for index, each in enumerate(standings) if not each.verdict.met]
    own = next((index for index in unmet if standings[index].part == part), None)
    if part and not is_linked:
        return own, Step(f"Both grippers hold {part}. Link the hands to carry it", "linked")
    if part and own is None:
        return None, Step(f"Put {part} down, and open both grippers", "z")
    if own is not None:
        return own, _carry(standings[own])
    if is_linked and unmet:
        return unmet[0], Step("Unlink the hands to move one arm at a time", "linked")
    return None
