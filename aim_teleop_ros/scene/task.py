"""A scene's goals taken together: which part plays which, what is next, and what to do about it."""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

from aim_teleop_ros.geometry import Pose, Vector
from aim_teleop_ros.geometry.arrival import mm
from aim_teleop_ros.scene.goals import Goal, OnAxis, Verdict
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.state import SceneState

_SUBSTITUTE_WITHIN = 0.02  # m from a goal's place, within which a part stands in for one like it
_DIRECTIONS = (("forward", "back"), ("left", "right"), ("up", "down"))
_LEAST_ADVISED = 0.0005  # m


class Standing(NamedTuple):
    """How one goal stands."""

    name: str
    part: str  # the one that is judged, which may stand in for the one that the goal names
    verdict: Verdict
    advice: str = ""  # what to do with the part next; empty once the goal is met


def judge(scene: Scene, state: SceneState) -> list[Standing]:
    """For each goal, in the file's order. `parts` has every part's pose in the world."""
    frames = scene.frames(state)
    assigned = _assign_parts(scene, frames)
    frames |= {role: frames[part] for role, part in assigned.items()}
    verdicts = [goal.condition.judge(frames[goal.part], frames) for goal in scene.goals]
    taken = {each.place for each in verdicts if each.met}
    standings, done = [], set[str]()
    for goal, verdict in zip(scene.goals, verdicts, strict=True):
        if isinstance(axes := goal.condition, OnAxis) and not verdict.met:
            free = tuple(each for each in axes.fixtures if each.name not in taken)
            verdict = replace(axes, fixtures=free or axes.fixtures).judge(frames[goal.part], frames)
        mates = goal.mates.parts if goal.mates else ()
        if first := ", ".join(assigned.get(each, each) for each in mates if each not in done):
            words = f"waiting for {first}" if verdict.met else verdict.words
            verdict, advice = verdict._replace(met=False, words=words), f"first seat {first}"
        else:
            verdict = goal.with_mates(verdict, frames)
            advice = "" if verdict.met else _advice(verdict)
        if verdict.met:
            done.add(goal.part)
        part = assigned.get(goal.part, goal.part)
        words = f"{part} is {verdict.words}"
        standings.append(Standing(goal.title(part), part, verdict._replace(words=words), advice))
    return standings


def score(scene: Scene, state: SceneState) -> str:
    """In words, to be shown beside the goals; empty if the scene has none."""
    return scene.score.words(state) if scene.score else ""


def _assign_parts(scene: Scene, frames: SceneState) -> dict[str, str]:
    """For each part that a goal names, the one like it that stands in for it, if any does."""
    assigned: dict[str, str] = {}
    for group in scene.alike:
        there = {
            (goal.part, part)
            for goal in scene.goals
            for part in (group if goal.part in group else ())
            if _is_near(goal, frames[part], frames)
        }
        best = max(
            (list(zip(group, order, strict=True)) for order in itertools.permutations(group)),
            key=lambda pairs: (len(there.intersection(pairs)), sum(a == b for a, b in pairs)),
        )
        assigned |= {role: part for role, part in best if role != part}
    return assigned


def _is_near(goal: Goal, part: Pose, frames: SceneState) -> bool:
    return goal.condition.judge(part, frames).distance < _SUBSTITUTE_WITHIN


def _directions(move: Vector) -> str:
    """Along the world's axes."""
    named = zip(move, _DIRECTIONS, strict=True)
    return " and ".join(
        f"{mm(by)} {ways[by < 0]}" for by, ways in named if abs(by) > _LEAST_ADVISED
    )


def _advice(verdict: Verdict) -> str:
    """The part is to be over its place, then upright, then turned, and only then let down."""
    if ways := _directions(verdict.across):
        return f"move it {ways}" + (f", over {verdict.place}" if verdict.place else "")
    if verdict.tilt:
        return f"it leans {math.degrees(verdict.tilt):.0f} degrees; lift it, and set it upright"
    if verdict.spin:
        way = "clockwise" if verdict.spin > 0 else "anticlockwise"
        return f"turn it {max(1, round(math.degrees(abs(verdict.spin))))} degrees {way}"
    return f"move it {ways}" if (ways := _directions(verdict.along)) else "let go of it"
