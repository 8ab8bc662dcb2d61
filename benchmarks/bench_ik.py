"""One IK step for both R1 arms, and tracking error, beside mink, placo and damped least squares.

The solvers take each step turn about, at 100 steps a second of path. With AIM_TELEOP_PLOT set to a
file name, the joint speeds are plotted there.
"""

import math
import os
import time

import numpy as np

from aim_teleop_ros.geometry import vector
from aim_teleop_ros.geometry.pose import shifted
from benchmarks.figures import Figure
from benchmarks.solvers import DampedLeastSquares, Mink, Ours, Placo, r1

DT = 0.01


def ease(t):
    """Time that starts from rest."""
    return t - 0.3 * (1 - math.exp(-t / 0.3))


def circles(robot, t):
    """12 cm across, at 18 cm/s."""
    angle = 3 * ease(t)
    by = (0.0, 0.06 * math.sin(angle), 0.06 * (math.cos(angle) - 1))
    return {
        arm: shifted(robot.home_pose(arm), by, (0, 0, 0.2 * math.sin(angle))) for arm in robot.arms
    }


def along_the_table(robot, t):
    """Pressed into the table and sliding, so that constraints bind."""
    by = (0.0, 0.05 * math.sin(2 * t), -min(0.36, 0.3 * ease(t)))
    return {arm: shifted(robot.home_pose(arm), by) for arm in robot.arms}


def past_the_wrist_singularity(robot, t):
    """The left wrist straightens and bends the other way, passing 3 mm beside the singular pose."""
    bend = 1.0 - 0.35 * ease(t)
    pose = robot.urdf.pose_of(robot.arms["L"].tool, robot.home | {"left_arm_joint5": bend})
    hinge = robot.urdf.pose_of("left_arm_link5", robot.home).z_axis
    return {"L": shifted(pose, vector.scale(hinge, 0.003 * min(1.0, t))), "R": robot.home_pose("R")}


def out_of_reach(robot, t):
    return {
        arm: shifted(robot.home_pose(arm), (min(1.0, 0.3 * ease(t)), 0, 0)) for arm in robot.arms
    }


def follow(robot, path, kinds, seconds):
    """For each kind of solver: its steps' microseconds, the left tool's errors, and its fastest joint."""
    solvers = [kind(robot) for kind in kinds]
    logs = {solver.name: ([], [], [solver.joints()]) for solver in solvers}
    for goals in [path(robot, DT * step) for step in range(round(seconds / DT))]:
        for solver in solvers:
            times, errors, joints = logs[solver.name]
            given = solver.prepare(goals) if isinstance(solver, Placo) else goals
            began = time.perf_counter()
            solver.step(given, DT)
            times.append(1e6 * (time.perf_counter() - began))
            joints.append(solver.joints())
            positions = robot.home | dict(zip(robot.arm_joints, joints[-1], strict=True))
            errors.append(
                1e3 * robot.urdf.pose_of(robot.arms["L"].tool, positions).distance_to(goals["L"])
            )
    return {
        name: (times, np.array(errors), np.abs(np.diff(joints, axis=0)).max(axis=1) / DT)
        for name, (times, errors, joints) in logs.items()
    }


def run():
    for title, capsules, path, bound in (
        ("limits only", False, circles, 6),
        ("with capsules", True, circles, 6),
        ("with capsules, sliding on the table", True, along_the_table, 5),
    ):
        logs = follow(r1(capsules), path, (Ours, Mink, Placo), 20)
        times = {name: np.median(log[0]) for name, log in logs.items()}
        for name, (_, errors, _) in logs.items():
            yield Figure(f"{title}: {name}", times[name], "us")
            yield Figure(f"{title}: {name}'s median error", np.median(errors), "mm")
        for peer, least in ((Mink.name, bound), (Placo.name, 1)):
            yield Figure(
                f"{title}: {peer} / ours", times[peer] / times[Ours.name], "x", at_least=least
            )

    runs = {}
    for path in (circles, past_the_wrist_singularity, out_of_reach):
        title = path.__name__.replace("_", " ")
        runs[title] = follow(r1(False), path, (Ours, Mink, DampedLeastSquares), 6)
        for name, (_, errors, speeds) in runs[title].items():
            if path is out_of_reach:
                yield Figure(
                    f"{title}, {name}: fastest joint at the end", speeds[-100:].max(), "rad/s"
                )
            else:
                yield Figure(f"{title}, {name}: largest error", errors.max(), "mm")
                yield Figure(f"{title}, {name}: fastest joint", speeds.max(), "rad/s")
    if file := os.environ.get("AIM_TELEOP_PLOT"):
        plot({title: logs for title, logs in runs.items() if title != "circles"}, file)


def plot(runs, file):
    from matplotlib.figure import Figure as Canvas

    canvas = Canvas(figsize=(9, 3.2), layout="constrained")
    for axes, (title, logs) in zip(
        canvas.subplots(1, len(runs), sharey=True), runs.items(), strict=True
    ):
        for (name, (*_, speeds)), colour in zip(
            reversed(logs.items()), ("0.7", "tab:orange", "tab:blue"), strict=True
        ):
            axes.plot(DT * np.arange(len(speeds)), speeds, colour, label=name, linewidth=1.4)
        axes.set_yscale("symlog", linthresh=1)
        axes.set(title=title.capitalize(), xlabel="time (s)", ylim=(0, None))
        axes.set_yticks([0, 1, 3, 10, 100], ["0", "1", "3", "10", "100"])
        axes.spines[["top", "right"]].set_visible(False)
    canvas.axes[0].set_ylabel("fastest joint (rad/s)")
    canvas.axes[0].legend(frameon=False, reverse=True)
    canvas.savefig(file, dpi=110)
