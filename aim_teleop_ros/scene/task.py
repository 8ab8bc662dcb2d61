"""Judges all of a scene's goals together, and says what to do next about each."""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.geometry.arrival import mm
from aim_teleop_ros.scene.goals import OnAxis, Verdict
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.state import SceneState

_SUBSTITUTE_WITHIN = 0.02  # m; an interchangeable part this near a goal is judged for that goal
_DIRECTIONS = (("forward", "back"), ("left", "right"), ("up", "down"))
_LEAST_ADVISED = 0.0005  # m


class Standing(NamedTuple):
    """The status of one goal."""

    name: str
    part: str  # the part that is judged, which may be a substitute for the goal's own part
    verdict: Verdict
    advice: str = ""  # what to do with the part next; empty once the goal is met


def judge(scene: Scene, state: SceneState) -> list[Standing]:
    """Return each goal's status, in the scene's order. `state` must have every part's pose."""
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
    """Return the scene's external score as text, or "" if the scene defines none."""
    return scene.score.words(state) if scene.score else ""


def _assign_parts(scene: Scene, frames: SceneState) -> dict[str, str]:
    """Map each goal's part to the interchangeable part that has taken its place, if one has."""
    assigned: dict[str, str] = {}
    for group in scene.alike:
        there = {
            (goal.part, part)
            for goal in scene.goals
            for part in (group if goal.part in group else ())
            if goal.condition.judge(frames[part], frames).distance < _SUBSTITUTE_WITHIN
        }
        best = max(
            (list(zip(group, order, strict=True)) for order in itertools.permutations(group)),
            key=lambda pairs: (len(there.intersection(pairs)), sum(a == b for a, b in pairs)),
        )
        assigned |= {role: part for role, part in best if role != part}
    return assigned


def _directions(move: Vector) -> str:
    """Describe a translation along the world's axes, such as "12 mm left and 3.0 mm up"."""
    named = zip(move, _DIRECTIONS, strict=True)
    moves = (f"{mm(by)} {ways[by < 0]}" for by, ways in named if abs(by) > _LEAST_ADVISED)
    return " and ".join(moves)


def _advice(verdict: Verdict) -> str:
    """Return the next correction. The order is: move over the goal, set upright, turn, and lower."""
    if ways := _directions(verdict.across):
        return f"move it {ways}" + (f", over {verdict.place}" if verdict.place else "")
    if verdict.tilt:
        return f"it leans {math.degrees(verdict.tilt):.0f} degrees; lift it, and set it upright"
    if verdict.spin:
        way = "clockwise" if verdict.spin > 0 else "anticlockwise"
        return f"turn it {max(1, round(math.degrees(abs(verdict.spin))))} degrees {way}"
    return f"move it {ways}" if (ways := _directions(verdict.along)) else "let go of it"
