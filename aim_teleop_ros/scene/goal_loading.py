"""Builds and checks the goals in a scene file. Bad entries raise ValueError with the key."""

import math
from collections.abc import Sequence
from dataclasses import replace

from msgspec import to_builtins

from aim_teleop_ros.errors import expected
from aim_teleop_ros.geometry import Vector, vector
from aim_teleop_ros.robot import convex
from aim_teleop_ros.scene import goals
from aim_teleop_ros.scene.file import GoalEntry, MatesEntry, SceneFile
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.model import Body, Scene
from aim_teleop_ros.scene.solids import Solids
from aim_teleop_ros.scene.supports import Inside, RestsOn

# The kinds of goal, and the further keys that each takes.
_CONDITIONS = {
    "at": ("frame", "within", "angle"),
    "rests_on": ("within",),
    "inside": (),
    "on_axis": ("within", "depth", "angle", "tilt", "mates"),
    "joint_at": ("within",),
}


def with_goals(scene: Scene, file: SceneFile, lift: float) -> Scene:
    for index, entry in enumerate(file.goals):
        goal = _goal(f"goals[{index}]", entry, scene, lift)
        scene = replace(scene, goals=(*scene.goals, goal))
    grouped = [_one_of("alike", name, scene.parts).name for group in file.alike for name in group]
    if twice := [name for name in grouped if grouped.count(name) > 1]:
        raise ValueError(f"alike has {twice[0]} twice; name it once")
    for index, pair in enumerate(file.score.points if file.score else ()):
        for name in (*pair.parts, *pair.of):
            _one_of(f"score.points[{index}]", name, scene.parts)
    return replace(scene, alike=file.alike, score=file.score)


def _one_of(key: str, name: str, valid: Sequence[Body]) -> Body:
    by_name = {body.name: body for body in valid}
    if name not in by_name:
        raise ValueError(f"{key}: {name} is not known; {expected(name, by_name)}")
    return by_name[name]


def _goal(key: str, entry: GoalEntry, scene: Scene, lift: float) -> goals.Goal:
    part = _one_of(f"{key}.part", entry.part, scene.parts)
    others = [body for body in (*scene.furniture, *scene.parts) if body is not part]
    given = to_builtins(entry).keys() - {"part", "name", "after"}
    if len(kinds := given & _CONDITIONS.keys()) != 1:
        raise ValueError(f"{key} needs exactly one of {', '.join(_CONDITIONS)}")
    if idle := given - {kind := kinds.pop(), *_CONDITIONS[kind]}:
        raise ValueError(f"{key}.{min(idle)} has no meaning with {kind}; remove it")
    condition: goals.Condition
    mates, symmetry = None, part.symmetry
    centre = tuple(convex.bounds(part.solids).mean(axis=0).tolist())
    if entry.at is not None:
        point = entry.at
        if entry.frame == "world":
            point = vector.add(point, (0.0, 0.0, lift))
        else:
            _one_of(f"{key}.frame", entry.frame, others)
        condition = goals.At(entry.frame, point, entry.within or 0.01, entry.angle, symmetry)
        words = "in its place"
    elif entry.inside is not None:
        container = _one_of(f"{key}.inside", entry.inside, others)
        condition = Inside(container.name, Solids(container.solids), centre)
        words = f"inside {container.name}"
    elif entry.rests_on is not None:
        support = _one_of(f"{key}.rests_on", entry.rests_on, others)
        solids = Solids(support.solids), Solids(part.solids)
        condition = RestsOn(support.name, *solids, centre, entry.within or 0.002)
        words = f"on {support.name}"
    elif entry.joint_at is not None:
        condition = _joint_at(f"{key}.joint_at", entry.joint_at, entry.within, part, centre)
        words = f"at {condition.joint.words(entry.joint_at)}"
    else:
        axes = _axes(f"{key}.on_axis", entry.on_axis or ("",), scene)
        within = entry.within or 0.002
        condition = goals.OnAxis(axes, within, entry.depth, entry.angle, entry.tilt, symmetry)
        mates = _mates(f"{key}.mates", entry.mates, axes[0], scene) if entry.mates else None
        words = "seated"
    after = _earlier_goals(f"{key}.after", entry.after, scene)
    return goals.Goal(entry.name, part.name, condition, words, mates, symmetry, after)


def _joint_at(
    key: str, position: float, within: float | None, part: Body, centre: Vector
) -> goals.JointAt:
    if (joint := part.joint) is None:
        raise ValueError(
            f"{key}: {part.name} has no joint; give it one, or use another kind of goal"
        )
    within = within or (0.01 if joint.slides else 0.05)
    low, high = joint.limits or (-math.tau, math.tau)
    if not low - within < position < high + within:
        raise ValueError(f"{key} is {position:g}; expected a position from {low:g} to {high:g}")
    return goals.JointAt(joint, position, within, centre)


def _earlier_goals(key: str, names: str | Sequence[str], scene: Scene) -> tuple[int, ...]:
    """Return the indices of the goals with those `names`, among the goals that `scene` has so far."""
    names, known = [names] if isinstance(names, str) else names, [g.name for g in scene.goals]
    for name in names:
        if not name or name not in known:
            valid = list(filter(None, known))
            fix = expected(name, valid) if valid else "give that goal a name, and put it first"
            raise ValueError(f"{key}: no earlier goal is named {name}; {fix}")
    return tuple(index for index, name in enumerate(known) if name in names)


def _axes(key: str, names: Sequence[str], scene: Scene) -> tuple[Fixture, ...]:
    frames = scene.frames(layout(scene))
    known = {each.name: each for each in scene.fixtures if each.frame in frames}
    for name in names:
        if name not in known:
            raise ValueError(f"{key}: {name} is no fixture of this scene; {expected(name, known)}")
    return tuple(known[name] for name in names)


def _mates(key: str, entry: MatesEntry, axis: Fixture, scene: Scene) -> goals.Mates:
    earlier = [goal.part for goal in scene.goals]
    for name in entry.parts:
        if name not in earlier:
            raise ValueError(f"{key}.parts: {name} has no goal before this one; give it one")
    return goals.Mates(entry.parts, entry.ratio, math.tau / entry.steps, entry.within, axis)
