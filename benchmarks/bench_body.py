"""The torso and linked hands, measured on the simulated robot, and a whole-body IK step beside mink.

All but the IK step run in lock step, so the machine's speed does not matter. The G1's rows need its URDF;
see CONTRIBUTING.md.
"""

import math
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from aim_teleop_ros.cli import main as command
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.senders.scripting.context import ScriptFailure
from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from benchmarks.bench_ik import DT, ease
from benchmarks.figures import Figure
from benchmarks.solvers import Mink, OursWithTorso, r1
from support.body import Body, apart, down
from support.harness import moved
from support.tasks import CASES

XS, YS = np.linspace(0.4, 1.0, 13), np.linspace(-0.6, 0.6, 25)  # the whole table, with its edges
SEEDS = range(1, 21)
LIMITS = (  # where the pair is driven, in m and rad
    ((0.7, 0, 0), (0, 0, 0)),
    ((0, 0.9, 0), (0, 0, 0)),
    ((0, 0, 0.9), (0, 0, 0)),
    ((0, 0, 0.1), (0, 0, -2.5)),
    ((0, -0.9, 0.1), (0, 0, 0)),
)


def reached_in_a_row(x, torso):
    """Return how many downward poses the nearer arm reaches at that `x`, each from home."""
    body, count = Body(torso=torso, scene="none"), 0
    home = {arm: body.tool(arm) for arm in "LR"}
    for y in YS:
        count += body.travel({"L" if y >= 0 else "R": down((x, y, 0.95))})
        assert body.travel(home), body.why
    return count


def picks_from_the_shelf(seed):
    body = Body(seed, torso="auto", scene="low_shelf")
    try:
        body.run.run(read_waypoints(CONFIG / "low_shelf_waypoints.yaml")(body.run.context))
    except ScriptFailure:
        return False, 0.0
    return abs(body.pose("block")[2, 3] - 0.92) < 0.002, apart(body.tools["R"], body.tools["R"][0])[
        0
    ]


def wander_comfortably(seed):
    """Return how far the torso moves on a way that a held robot follows with room to spare, or None."""
    chance = np.random.default_rng(seed)
    points = chance.uniform((0.45, 0.1, 0.95), (0.75, 0.5, 1.15), (4, 3))
    yaws, bodies, spares = (
        chance.uniform(-1, 1, 4),
        [Body(torso=x, scene="none") for x in ("hold", "auto")],
        [],
    )
    joints = [bodies[0].robot.urdf.joints[name] for name in bodies[0].robot.arms["L"].joints]

    def note_spare():
        at = bodies[0].world.positions()
        elbow = at["left_arm_joint3"] + 2.1  # The elbow is straight at -2.83 rad.
        spares.append(
            min(elbow, *(min(at[j.name] - j.lower, j.upper - at[j.name]) - 0.05 for j in joints))
        )

    bodies[0].watchers.append(note_spare)
    for body in bodies:
        body.travel({"L": down(points[0], yaws[0])})
        body.shake(seed)
        for point, yaw in zip(points[1:], yaws[1:], strict=True):
            body.lead({"L": down(point, yaw)}, 1.2)
    return np.ptp(bodies[1].torso, axis=0).max() if min(spares) > 0.0 else None


def lean(seed, robot="r1", reach=1.0):
    """Lead a shaky hand far out and back. Return the idle tool's error, and how the torso came to rest."""
    chance, body = np.random.default_rng(seed), Body(torso="auto", scene="none", robot=robot)
    home, idle = body.tool("L"), body.tool("R")
    by = reach * chance.uniform((0.22, -0.2, -0.25), (0.45, 0.25, 0.1))
    figures = []
    for goal in (moved(home, by), home):
        body.mark()
        body.lead({"L": goal}, chance.uniform(0.8, 2.5))
        leaning, leaned = apart(body.tools["R"], idle)[0], np.ptp(body.torso, axis=0).max()
        body.mark()
        body.lead({"L": goal}, 0.0, 3.0, start=goal)
        seconds, leaning = body.last_motion(), max(leaning, apart(body.tools["R"], idle)[0])
        figures.append((leaning, seconds, leaned, apart(body.tool("L"), goal)[0]))
        body.mark()
        body.shake(seed)
        body.lead({"L": goal}, 0.0, 4.0, start=goal)
        body.disturb = lambda fields: fields
        turned_back = np.abs(np.diff(body.torso, axis=0)).sum(axis=0) - np.ptp(body.torso, axis=0)
        figures[-1] += (turned_back.max(),)
    planned = Body(torso="auto", scene="none", robot=robot)
    return *np.max(figures, axis=0), planned.travel({"L": moved(home, by)})


def holding_the_tray(seed, torso):
    chance = np.random.default_rng(seed)
    link = {"lose": lambda: chance.random() < 0.05, "delay": 0.05}
    body = Body(seed, link, scene=str(CASES / "tray_in_one_place.yaml"), torso=torso)
    body.take_tray()
    body.send(0.2, linked=1)
    body.mark()
    body.shake(seed)
    squeezes = []
    body.watchers.append(lambda: squeezes.append(body.squeeze()))
    return body, squeezes


def carry(seed):
    body, squeezes = holding_the_tray(seed, "auto" if seed % 2 else "hold")
    on_tray = np.linalg.inv(body.pose("tray")) @ body.pose("cup")
    body.carry_tray()
    figures = (*body.relative_error(), max(squeezes))
    body.lead({arm: moved(body.tool(arm), (0, 0, -0.06)) for arm in "LR"}, 1.0, 0.3, linked=1)
    landing = body.relative_error()[0], max(squeezes)
    body.lead({arm: body.tool(arm) for arm in "LR"}, 0.1, 1.0, grip=1, linked=1)
    tray = apart(body.pose("tray"), moved(np.eye(4), (0.58, 0.15, 0.9)))
    cup = apart(np.linalg.inv(body.pose("tray")) @ body.pose("cup"), on_tray)
    return tray[0] < 20 and tray[1] < 5 and cup[0] < 20 and cup[1] < 5, cup[0], *landing, *figures


def drive_into_a_limit(seed):
    body, squeezes = holding_the_tray(seed, "auto" if seed % 2 else "hold")
    by, turn = LIMITS[seed % len(LIMITS)]
    touched = set()
    body.watchers.append(lambda: touched.update(body.touching("tray")))
    tray, start = body.pose("tray"), {arm: body.tool(arm) for arm in "LR"}
    body.lead({arm: moved(at, (0, 0, 0.08)) for arm, at in start.items()}, 1.0, linked=1)
    motion = moved(tray, np.add(by, (0, 0, 0.08)), turn) @ np.linalg.inv(tray)
    body.lead({arm: motion @ at for arm, at in start.items()}, 1.5, 3.0, linked=1)
    assert any(arm.clamped for arm in body.status.arms.values()), "it has met a limit"
    has_struck = any("_arm_" in name or "torso" in name for name in touched)
    return has_struck, *body.relative_error(), max(squeezes)


def with_a_pinned_torso():
    """Return whether it is reported, and how far the tools are from those of a robot with `hold`."""
    bodies = [Body(scene="roco", torso=torso) for torso in ("hold", "auto")]
    home, idle = bodies[0].tool("L"), bodies[0].tool("R")
    for body in bodies:
        body.lead({"L": moved(home, (0.35, 0, 0)), "R": idle}, 1.5, 1.5)
        body.lead({"L": moved(home, (0.1, 0, -0.1)), "R": idle}, 1.5, 1.0)
    reasons = [each.reason for each in bodies[1].status.remarks]
    ends = max(apart(bodies[1].tool(arm), bodies[0].tool(arm))[0] for arm in "LR")
    return (
        "torso_not_following" in reasons,
        ends,
        apart(bodies[1].tools["R"], bodies[1].tools["R"][0])[0],
    )


def ik_steps():
    """Return the median microseconds of each solver's step, with both hands going in and out of reach."""
    robot = r1(capsules=True)
    solvers, times = (OursWithTorso(robot), Mink(robot, robot.torso_joints)), ([], [])
    torsos = []
    for step in range(3000):
        t = ease(DT * step)
        out, swing = 0.3 * min(1.0, t / 2.0), 0.06 * math.sin(1.5 * t)
        goals = {
            arm: shifted(robot.home_pose(arm), (out + side * swing, 0.0, -0.4 * out))
            for arm, side in (("L", 1), ("R", -1))
        }
        for solver, each in zip(solvers, times, strict=True):
            began = time.perf_counter()
            solver.step(goals, DT)
            each.append(1e6 * (time.perf_counter() - began))
        torsos.append(solvers[0].joints()[:4])
    assert np.abs(np.diff(torsos, axis=0)).any(axis=1).mean() > 0.9, "the torso is at work"
    return np.median(times, axis=1)


def leaning_figures(title, results):
    idle, seconds, leaned, missed, hunted, is_in_reach = np.transpose(results)
    yield Figure(f"{title}: the torso moves, median", np.median(leaned), "rad", at_least=0.05)
    yield Figure(f"{title}: the idle tool moves, most", idle.max(), "mm", at_most=2)
    yield Figure(f"{title}: at rest after the hand, most", seconds.max(), "s", at_most=2)
    yield Figure(
        f"{title}: it turns back for a trembling hand, most", hunted.max(), "rad", at_most=0.01
    )
    yield Figure(
        f"{title}: targets that travel meets, met by hand",
        (missed[is_in_reach > 0] < 2).sum(),
        f"of {is_in_reach.sum():.0f}",
    )


def linked_figures(title, results):
    distance, angle, squeeze = np.max(results, axis=0)[-3:]
    yield Figure(f"{title}: relative position, most", distance, "mm", at_most=1)
    yield Figure(f"{title}: relative orientation, most", angle, "deg", at_most=0.5)
    yield Figure(f"{title}: squeeze, most", squeeze, "N", at_most=15)


def run():
    ours, mink = ik_steps()
    yield Figure("whole-body IK step: aim_teleop", ours, "us")
    yield Figure("whole-body IK step: mink", mink, "us")
    yield Figure("whole-body IK step: mink / ours", mink / ours, "x", at_least=3)
    is_reported, ends, idle = with_a_pinned_torso()
    yield Figure("pinned torso: reported", is_reported, at_least=1)
    yield Figure("pinned torso: tools from where hold puts them", ends, "mm", at_most=1)
    yield Figure("pinned torso: the idle tool moves, most", idle, "mm")
    with ProcessPoolExecutor(2) as pool, tempfile.TemporaryDirectory() as folder:
        moves = [each for each in pool.map(wander_comfortably, range(60)) if each is not None]
        yield Figure(
            f"{len(moves)} comfortable ways: the torso moves, most",
            max(moves),
            "rad",
            at_most=0.005,
        )
        yield from leaning_figures("R1", list(pool.map(lean, SEEDS)))
        if urdfs := os.environ.get("AIM_TELEOP_MAKER_URDFS"):
            profile = str(Path(folder, "g1.yaml"))
            assert command(["profile", f"{urdfs}/g1.urdf", "-o", profile]) == 0
            yield from leaning_figures(
                "drafted G1", list(pool.map(partial(lean, robot=profile, reach=0.5), SEEDS))
            )
        results = list(pool.map(carry, SEEDS))
        yield Figure(
            "tray: carried and turned", sum(each[0] for each in results), "of 20", at_least=19
        )
        yield Figure("tray: the cup slides, most", max(each[1] for each in results), "mm")
        yield from linked_figures("tray", results)
        distance, squeeze = np.max(results, axis=0)[2:4]
        yield Figure("tray pressed on the table: relative position, most", distance, "mm")
        yield Figure("tray pressed on the table: squeeze, most", squeeze, "N", at_most=15)
        results = np.array(list(pool.map(drive_into_a_limit, SEEDS)))
        yield from linked_figures("tray into a limit", results)
        yield Figure(
            "tray into a limit: it touches the robot", results[:, 0].sum(), "of 20", at_most=0
        )
        picked, idle = np.transpose(list(pool.map(picks_from_the_shelf, SEEDS)))
        yield Figure("block from a shelf 0.55 m high", picked.sum(), "of 20", at_least=19)
        yield Figure("  the idle tool moves, most", idle.max(), "mm", at_most=2)
        for torso, least in (("hold", None), ("auto", 90)):
            share = sum(pool.map(partial(reached_in_a_row, torso=torso), XS)) / len(XS) / len(YS)
            yield Figure(
                f"downward poses over the table, with {torso}", 100 * share, "%", at_least=least
            )
