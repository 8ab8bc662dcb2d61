"""Builds and checks the goals in a scene file. Bad entries raise ValueError with the key."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import to_builtins

from aim_teleop_ros.errors import expected
from aim_teleop_ros.geometry import quaternion, vector
from aim_teleop_ros.robot import convex
from aim_teleop_ros.scene import goals
from aim_teleop_ros.scene.file import GoalEntry, MatesEntry, PartEntry, SceneFile, ShapeEntry
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.model import Body, Scene
from aim_teleop_ros.scene.solids import Solids
from aim_teleop_ros.scene.supports import Inside, RestsOn
from aim_teleop_ros.scene.symmetry import ROUND, Symmetry

# The kinds of goal, and the further keys that each takes.
_CONDITIONS = {
    "at": ("frame", "within", "angle"),
    "rests_on": ("within",),
    "inside": (),
    "on_axis": ("within", "depth", "angle", "tilt", "mates"),
}


def with_goals(scene: Scene, file: SceneFile, lift: float) -> Scene:
    symmetries = {part.name: _symmetry(part) for part in file.parts}
    for index, entry in enumerate(file.goals):
        goal = _goal(f"goals[{index}]", entry, scene, lift, symmetries)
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


def _symmetry(part: PartEntry) -> Symmetry:
    """Return the symmetry that the file states, or else the one that the part's shapes have."""
    if part.symmetry is not None:
        return Symmetry(ROUND if part.symmetry == "round" else part.symmetry)
    if not part.shapes:
        return _shape_symmetry(part)
    if any(each.xyz[:2] != (0.0, 0.0) or each.pose.z_axis[2] < 0.999999 for each in part.shapes):
        return Symmetry()
    has_own = part.box or part.cylinder or part.mesh or part.generate
    shapes = (*part.shapes, part) if has_own else part.shapes
    return Symmetry(math.gcd(*(_shape_symmetry(each).order for each in shapes)))


def _shape_symmetry(shape: ShapeEntry) -> Symmetry:
    if shape.box:
        return Symmetry.of_box(shape.box)
    if shape.cylinder:
        return Symmetry(ROUND, (quaternion.about(vector.X, math.pi),))
    if shape.sphere:
        return Symmetry(ROUND, is_ball=True)
    if (made := shape.generate) is None:
        return Symmetry()
    toothed = made.gear or made.spur or made.ring
    has_keys = made.key or (made.spur and made.spur.keyways)
    return Symmetry(math.gcd(toothed.teeth if toothed else ROUND, 2 if has_keys else ROUND))


def _goal(
    key: str, entry: GoalEntry, scene: Scene, lift: float, symmetries: Mapping[str, Symmetry]
) -> goals.Goal:
    part = _one_of(f"{key}.part", entry.part, scene.parts)
    others = [body for body in (*scene.furniture, *scene.parts) if body is not part]
    given = to_builtins(entry).keys() - {"part", "name"}
    if len(kinds := given & _CONDITIONS.keys()) != 1:
        raise ValueError(f"{key} needs exactly one of {', '.join(_CONDITIONS)}")
    if idle := given - {kind := kinds.pop(), *_CONDITIONS[kind]}:
        raise ValueError(f"{key}.{min(idle)} has no meaning with {kind}; remove it")
    condition: goals.Condition
    mates, symmetry = None, symmetries[part.name]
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
    else:
        axes = _axes(f"{key}.on_axis", entry.on_axis or ("",), scene)
        within = entry.within or 0.002
        condition = goals.OnAxis(axes, within, entry.depth, entry.angle, entry.tilt, symmetry)
        mates = _mates(f"{key}.mates", entry.mates, axes[0], scene) if entry.mates else None
        words = "seated"
    return goals.Goal(entry.name, part.name, condition, words, mates, symmetry)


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
