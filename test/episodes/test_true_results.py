"""Whatever is called reached, held, met or kept is so in MuJoCo's own state, and still is 5 s later.

Each seed makes a small scene and a demonstration, which is good or has one of several faults.
"""

import itertools
import json
import math
import os
from collections import deque

import numpy as np
import pytest
from msgspec.structs import replace

from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.episodes import simulated
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.data import read_episode
from aim_teleop_ros.episodes.multiplying.attempts import attempt
from aim_teleop_ros.episodes.multiplying.cutting import cut
from aim_teleop_ros.senders.scripting.context import ScriptFailure
from aim_teleop_ros.senders.scripting.visiting import Waypoint, visit
from support.referee import Referee

FAULTS = ("", "misses", "aside", "keeps", "drops", "edge", "far", "ajar", "rolls", "hovers", "")
SEEDS = int(os.environ.get("AIM_TELEOP_SEEDS", 2 * len(FAULTS)))
# In looks at 20 Hz, how far a hold may trail the contacts: at its start, and at the manual's 0.6 s
# plus the time for a part to slip 8 mm.
BEGINS, ENDS = 8, 18
# The table's top, the part's size, where the part and its place are, and the tool's yaw.
ROBOTS = {
    "r1": (0.9, (0.03, 0.05), (0.57, 0.1), (0.57, 0.28), -30.0),
    "so101": (0.0, (0.02, 0.028), (0.22, 0.06), (0.2, -0.08), 180.0),
}
STAND, BIN = (0.07, 0.07, 0.02), (0.11, 0.11, 0.03)


class Case:
    def __init__(self, seed, folder):
        self.chance = chance = np.random.default_rng(seed)
        self.fault, self.robot = FAULTS[seed % len(FAULTS)], ("r1", "r1", "so101")[seed % 3]
        self.top, sizes, start, place, self.yaw = ROBOTS[self.robot]
        self.size = size = float(chance.uniform(*sizes))
        self.start, self.place = (at + chance.uniform(-0.015, 0.015, 2) for at in (start, place))
        on_stand = self.fault in ("edge", "rolls")
        self.goal = "rests_on" if on_stand else str(chance.choice(["rests_on", "inside", "at"]))
        self.floor = self.top + {"rests_on": STAND[2], "inside": 0.004, "at": 0.0}[self.goal]
        shapes = [{"box": [size] * 3}, {"cylinder": [size / 2, size]}, {"sphere": size / 2}]
        part = shapes[2 if self.fault == "rolls" else chance.integers(2)]
        part |= {"name": "part", "mass": float(chance.uniform(0.02, 0.1))}
        part |= {"xyz": [*self.start, self.top + size / 2], "scatter": {"x": 0.01, "y": 0.01}}
        target = [*self.place, self.top + size / 2] if self.goal == "at" else "place"
        scene = {"parts": [part, *self._place()], "goals": [{"part": "part", self.goal: target}]}
        (path := folder / "scene.json").write_text(json.dumps(scene))
        self.cell = Cell.of(self.robot, str(path))

    def _place(self):
        (x, y, z), shapes = BIN, [{"box": STAND, "xyz": [0, 0, STAND[2] / 2]}]
        if self.goal == "inside":
            shapes = [{"box": [x, y, 0.004], "xyz": [0, 0, 0.002]}]
            for side in (-1, 1):
                shapes.append({"box": [0.004, y, z], "xyz": [side * (x / 2 - 0.002), 0, z / 2]})
                shapes.append({"box": [x, 0.004, z], "xyz": [0, side * (y / 2 - 0.002), z / 2]})
        body = {"name": "place", "fixed": True, "xyz": [*self.place, self.top], "shapes": shapes}
        return [] if self.goal == "at" else [body | {"scatter": {"x": 0.01, "y": 0.01}}]

    def waypoints(self):
        """The SO-101's tool point is on its fixed finger, beside the part."""
        fault, chance, is_small = self.fault, self.chance, self.robot == "so101"
        beside = np.array([-self.size / 2 - 0.003, 0.0]) * is_small
        start = self.start + beside + np.array([0.0, 0.07]) * (fault == "misses")
        off = {"aside": 0.1, "edge": STAND[1] / 2 + chance.uniform(-0.008, 0.008), "far": 2.0}
        place = self.place + beside + (0.0, math.copysign(off.get(fault, 0.0), self.place[1]))
        up, wide = 0.6 * self.size + 0.006 * (not is_small), 0.6 if is_small else 1.0
        up = self.size / 2 if fault == "rolls" else up
        gap = {"drops": chance.uniform(0.01, 0.03), "hovers": 0.04}.get(fault, 0.001)
        let_go = {"keeps": 0.0, "hovers": 0.0, "ajar": 0.4 if is_small else 0.8}.get(fault, wide)
        over = self.top + up + (0.05 if is_small else 0.09)
        stops = [
            (*start, over, wide),
            (*start, self.top + up, 0.0),
            (*start, over, 0.0),
            (*place, over, 0.0),
            (*place, self.floor + up + gap, let_go),
            (*place, over, let_go),
        ]
        rpy, last = (180.0, 0.0, self.yaw), None
        for *xyz, grip in stops[: 5 if fault in ("keeps", "hovers") else 6]:
            there = Waypoint(xyz=tuple(map(float, xyz)), rpy_deg=rpy, speed=0.25)
            yield there
            if grip != last:
                yield replace(there, grip=(last := grip), wait=0.3)

    def margin(self, referee):
        """Metres by which the part is within its goal. It is negative outside."""
        if self.goal == "at":
            return 0.01 - math.dist(referee.centre("part"), (*self.place, self.top + self.size / 2))
        x, y, z = referee.seen_from("place", "part")
        if self.goal == "inside":
            return min(BIN[0] / 2 - abs(x), BIN[1] / 2 - abs(y), BIN[2] - z)
        height = abs(referee.lowest("part") - self.floor)
        return min(STAND[0] / 2 - abs(x), STAND[1] / 2 - abs(y), 0.002 - height)


def watch_holds(run, referee):
    """Check at 20 Hz that the part is called held exactly while both fingers press on it."""
    pinched, record = deque([False] * BEGINS, maxlen=BEGINS), run.after_cycle
    between = deque(maxlen=ENDS)
    cycles = itertools.count()

    def check():
        record()
        if next(cycles) % 3:
            return
        pinched.append(referee.is_pinched("part"))
        between.append(pinched[-1] or referee.is_between_fingers("part"))
        if "part" in run.judge.held:
            assert any(between), f"held at {run.now:.1f} s, away from the fingers"
        else:
            assert not all(pinched), f"pinched at {run.now:.1f} s, and not held"

    run.after_cycle = check


def script_of(case, referee_of):
    def script(context):
        yield from context.engage()
        waypoints = list(case.waypoints())
        for waypoint in waypoints:
            is_last = waypoint is waypoints[-1]
            try:
                yield from visit(context, waypoint, "ros", stays=is_last)
            except ScriptFailure:
                distance, angle = referee_of().tool_error(waypoint.xyz, waypoint.rpy_deg)
                assert distance > 0.002 or angle > 0.05, f"{waypoint} was reached after all"
                return
            if waypoint.grip is None or is_last:
                for seconds in (0.0, 5.0 * (case.chance.random() < 0.15)):
                    yield from context.hold(seconds)
                    distance, angle = referee_of().tool_error(waypoint.xyz, waypoint.rpy_deg)
                    assert distance <= 0.005 and angle <= 0.05, f"{waypoint} was not reached"

    return script


def check_verdict(case, run, referee, is_called_success):
    """A box at the very edge of a stand rattles in MuJoCo, so rest is judged by how far it goes."""
    if not is_called_success:
        is_at_rest = referee.speed("part") < 1e-5 and not referee.is_pinched("part")
        assert case.margin(referee) < 0.0005 or not is_at_rest, run.judge.why_not
        return
    at = referee.centre("part")
    for seconds in (0.0, 5.0):
        run.run(run.context.hold(seconds))
        assert case.margin(referee) >= 0.0 and not referee.is_pinched("part")
        assert math.dist(referee.centre("part"), at) < 0.0015


@pytest.mark.parametrize("seed", range(SEEDS), ids=lambda seed: f"{seed:03}")
def test_every_result_agrees_with_the_simulators_own_state(seed, tmp_path, monkeypatch):
    case, runs, start = Case(seed, tmp_path), [], simulated.listen_to

    def listen_to(run, **options):
        heard, referee = start(run, **options), Referee(run.world.model, run.world.data, case.robot)
        watch_holds(run, referee)
        runs.append((run, referee))
        return heard

    monkeypatch.setattr(simulated, "listen_to", listen_to)
    collection = demonstrate(case.cell, tmp_path / "one", script_of(case, lambda: runs[0][1]))
    is_kept = collection.notes(episode := collection.episodes()[0]).succeeded
    assert is_kept == (not runs[0][0].judge.why_not)
    check_verdict(case, *runs[0], is_kept)
    if case.fault in ("", "ajar", "misses", "aside", "keeps", "far", "hovers"):
        assert is_kept == (case.fault in ("", "ajar")), runs[0][0].judge.why_not
    if not is_kept:
        return
    segments = cut(read_episode(episode, *case.cell.load()), *case.cell.load())
    why_not = attempt(case.cell, segments, seed + 1).why_not
    if not why_not or why_not.startswith("after placing"):
        check_verdict(case, *runs[-1], not why_not)
