"""Finding the turn that aligns a part's teeth or key. Positive turns are anticlockwise from above."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import mean

from aim_teleop_ros.console.guiding.agenda import Agenda
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.scene.goals import Mates

# Teeth with flat ends must be far better in step than a goal asks.
_IN_STEP, _OUT_OF_STEP = 1 / 60, 1 / 20  # of a tooth's pitch
_FINEST, _COARSEST = math.radians(0.25), math.radians(1)  # A fine tap of a key is 0.4 degrees.


def _pitch(mates: Mates) -> float:
    """Return the angle between two of a mate's teeth."""
    return mates.step / abs(mates.ratio or 1.0)


def _to_fixture(mates: Mates, pose: Pose, frames: Mapping[str, Pose]) -> float:
    """Return the turn that aligns a part with its fixture. Parts so aligned mesh with each other."""
    return -quaternion.twist((frames[mates.axis.frame].inverse() @ pose).wxyz, vector.Z)


def out_of_step(agenda: Agenda, index: int, leeway: float = 1.0) -> str | None:
    """Return the goal's worst mate, if it can still be turned and is off by `leeway` times the limit."""
    scene, poses, names = agenda.scene, agenda.surfaces.poses, agenda.mates(index)
    if (mates := scene.goals[index].mates) is None or len(names) < 2:
        return None
    frames, pitch = scene.frames(poses), _pitch(mates)
    off = {name: math.remainder(_to_fixture(mates, poses[name], frames), pitch) for name in names}
    spread = max(abs(math.remainder(a - b, pitch)) for a in off.values() for b in off.values())
    worst = max(off, key=lambda name: abs(off[name]))
    return worst if spread > leeway * _OUT_OF_STEP * pitch and not agenda.is_meshed(worst) else None


def turn(agenda: Agenda, index: int, can_turn: Callable[[float], bool]) -> float:
    """Return the turn that meshes a goal's part with its mates, or prepares it for a later part."""
    scene, poses, names = agenda.scene, agenda.surfaces.poses, agenda.mates(index)
    goal, standing = scene.goals[index], agenda.standings[index]
    pose, frames = poses[standing.part], scene.frames(poses)
    later = (each.mates for each in scene.goals if each.mates)
    shared = next((m for m in later if goal.part in m.parts and len(m.parts) > 1), None)
    if (mates := goal.mates or shared) is None:
        return -standing.verdict.spin
    home = _to_fixture(mates, pose, frames)
    least, pitch = home, _pitch(mates)
    if goal.mates:
        way, pitch = vector.unit(mates.axis.direction)[2], mates.step
        turns = [way * replace(mates, parts=(name,)).spin(pose, frames) for name in names]
        least = turns[0] + mean(math.remainder(each - turns[0], pitch) for each in turns)
    least, steps = math.remainder(least, pitch), round(math.tau / pitch)
    choices = [least + pitch * each for each in range(-steps, steps + 1)]
    # The challenge's score wants the fixture's own turn too, but a part that is down stays put.
    wanted = 0.0 if standing.verdict.met else home
    best = min(choices, key=lambda each: (not can_turn(each), abs(each - wanted)))
    return best if abs(best) > min(max(_IN_STEP * pitch, _FINEST), _COARSEST) else 0.0
