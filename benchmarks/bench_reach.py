"""How often the simulated R1 gets home, or to a pose, by `travel` and by a straight line in `free`.

Tools are measured in MuJoCo, among the gearbox's parts. It runs in lock step, so only the ticks'
times depend on the machine. AIM_TELEOP_REACH_SEEDS sets the number of trials, which is 200.
"""

import gc
import math
import os
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import mujoco
import numpy as np

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.control.tick.timing import PERIOD
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.link import ArmTarget, Targets, wire
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.clearance import CLEARANCE, Clearance
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.sim.mujoco.model import LINK
from aim_teleop_ros.sim.mujoco.world import World
from benchmarks.bench_obstacles import strewn
from benchmarks.figures import Figure

SEEDS = range(int(os.environ.get("AIM_TELEOP_REACH_SEEDS", "200")))
MET = (0.001, math.radians(1))
# Where the left hand wanders by, and to: the least and greatest corners. The right's are mirrored.
WANDERS = {
    "behind": (((0.2, 0.6, 1.1), (0.4, 0.8, 1.5)), ((-0.5, 0.1, 0.9), (-0.1, 0.6, 1.6))),
    "overhead": (((0.4, 0.2, 1.4), (0.7, 0.6, 1.8)), ((-0.2, -0.1, 1.8), (0.4, 0.5, 2.2))),
    "crossed": (((0.45, 0.1, 1.05), (0.8, 0.3, 1.6)), ((0.4, -0.4, 1.05), (0.75, -0.1, 1.6))),
    "beside the table": (((0.2, 0.68, 1.0), (0.5, 0.8, 1.2)), ((0.2, 0.4, 0.6), (0.6, 0.8, 0.85))),
}

WAYS = (
    ("free, compensation off", False, False),
    ("travel, compensation off", True, False),
    ("travel", True, True),
)


@dataclass
class Log:
    waits: list = field(default_factory=list)  # s until a command first moved
    durations: list = field(default_factory=list)
    ticks: list = field(default_factory=list)  # ms of this thread's time, in `travel`
    nudges: list = field(default_factory=list)  # m by which a part was moved

    def add(self, other):
        for name, values in vars(other).items():
            getattr(self, name).extend(values)


class Trial:
    def __init__(self, seed, compensated):
        self.run = LockStep(seed=seed, compensated=compensated)
        self.robot, self.context = self.run.world.robot, self.run.context
        self.run.run(self.context.engage())

    def wander(self, seed):
        chance = np.random.default_rng(seed)
        for box in list(WANDERS.values())[seed % len(WANDERS)]:
            goals = {}
            for arm, side in (("L", 1), ("R", -1)):
                turned = shifted(self.robot.home_pose(arm), turn=chance.normal(0, 0.9, 3).tolist())
                goals[arm] = turned._replace(
                    p=tuple((chance.uniform(*box) * (1, side, 1)).tolist())
                )
            self.run.run(self.context.move(goals, 1.5))
        self.run.run(self.context.hold(0.5))
        self.context.fields["clutch"] = 0
        self.run.run(self.context.hold(0.3))
        for arm, hand in self.context.hands.items():
            hand.pose = self.context.commanded(arm)
        self.context.fields["clutch"] = 1
        return self

    def is_at(self, goals):
        tools = self.run.converter.ik.tools_at(self.run.world.positions())
        return all(
            tools[arm].distance_to(goal) <= MET[0] and tools[arm].angle_to(goal) <= MET[1]
            for arm, goal in goals.items()
        )

    def lead(self, goals):
        """As a hand would, in a straight line."""
        self.run.run(self.context.move(goals, 3.0))
        self.run.run(self.context.until(lambda: self.is_at(goals), 2.5))
        return self.is_at(goals)

    def travel(self, goals, log):
        context, converter = self.context, self.run.converter
        arms = [
            wire.arm_entry(ArmTarget(arm, context.session.frame_from_world @ goal, mode="travel"))
            for arm, goal in goals.items()
        ]
        start, parts, began = (
            converter.ik.limiter.all_positions(),
            self.run.world.parts(),
            self.run.now,
        )
        converter.step = timed(converter.step, log.ticks)

        def steps():
            has_moved = False
            while self.run.now - began < 30:
                yield context.packet(arms=arms)
                if not has_moved and (has_moved := converter.ik.limiter.all_positions() != start):
                    log.waits.append(self.run.now - began)
                told = {context.session.arm(arm).travel for arm in goals}
                if "no_path" in told or told == {"arrived"}:
                    break
            log.durations.append(self.run.now - began)
            yield from context.hold(0.5, arms=arms)

        self.run.run(steps())
        now = self.run.world.parts()
        log.nudges.append(max(now[name].distance_to(pose) for name, pose in parts.items()))
        return self.is_at(goals)


def timed(function, times):
    def call(*arguments):
        gc.disable()  # The nodes freeze what a full collection would walk.
        began = time.thread_time()
        result = function(*arguments)
        times.append(1e3 * (time.thread_time() - began))
        gc.enable()
        return result

    return call


def reachable(robot, seed, obstacles=(), world=None):
    """One arm's goal: the tool's pose at random joints, which are clear and touch no part."""
    chance, kinematics = np.random.default_rng(seed), Kinematics(robot)
    clearance, (arm_id, arm) = (
        Clearance(robot, obstacles=obstacles),
        [*robot.arms.items()][seed % 2],
    )
    joints = [robot.urdf.joints[name] for name in arm.joints]
    while True:
        positions = robot.home | {
            each.name: chance.uniform(each.lower, each.upper) for each in joints
        }
        kinematics.set(positions)
        clearance.update(kinematics)
        if clearance.least >= CLEARANCE and not (world and touches(world, seed, positions)):
            return {arm_id: kinematics.pose(arm.tool)}


def touches(world, seed, positions):
    world.reset(seed)
    for name, position in positions.items():
        world.data.joint(name).qpos = position
    mujoco.mj_forward(world.model, world.data)
    bodies = world.model.geom_bodyid[world.data.contact.geom].ravel()
    return any(world.model.body(body).name.startswith(LINK) for body in bodies)


def ideal_travel(robot, obstacles, goals, ticks):
    """On a robot that is where it is told: how it ends, after how long, and whether it moved."""
    parts = {name: Attachment("world", p) for name, p in layout(load_scene("", robot)).items()}
    converter = Converter(robot=robot, obstacles=obstacles, lookup=parts.get)
    converter.step, joints = timed(converter.step, ticks), robot.home
    arms = tuple(ArmTarget(arm, goal, mode="travel") for arm, goal in goals.items())
    for step in range(round(30 / PERIOD)):
        now = step * PERIOD
        converter.update_joints(joints)
        targets = Targets(now, "bench", seq=step, frame="world", clutch=True, arms=arms)
        joints = joints | converter.by_joint(converter.convert_targets(targets, now))
        told = {converter.status().arms[arm].travel for arm in goals}
        if "no_path" in told or told == {"arrived"}:
            break
    return told, now, joints != robot.home


def hopeless(robot):
    """Out of reach; inside the table; and clear, but with the upper arm caught in a ring."""
    home = robot.home_pose("L")
    yield (), {"L": shifted(home, (2.0, 0.0, 0.0))}
    yield (), {"L": shifted(home, (0.0, 0.0, -0.34))}
    link = robot.urdf.pose_of("left_arm_link2", robot.home)
    ring = [
        (-0.2, 0.09 * math.cos(i * math.pi / 4), 0.09 * math.sin(i * math.pi / 4)) for i in range(8)
    ]
    behind = robot.urdf.pose_of("left_gripper_tcp", robot.home | {"left_arm_joint1": 2.0})
    yield [Shape("sphere", (0.01,), Pose(link.apply(bead))) for bead in ring], {"L": behind}


def share(name, results, **bound):
    if bound and not all(results):
        print("  missed the seeds", *(seed for seed, met in enumerate(results) if not met))
    return Figure(name, 100 * np.mean(results), "%", **bound)


def attempt(seed, wanders, travels, compensated):
    """Both arms home after a wander, or else one from its home to a pose."""
    trial, log = Trial(seed, compensated), Log()
    robot = trial.robot
    if wanders:
        trial.wander(seed)
        goals = {arm: robot.home_pose(arm) for arm in robot.arms}
    else:
        goals = reachable(robot, seed, world=World(robot))
    return trial.travel(goals, log) if travels else trial.lead(goals), log


def run():
    robot, log = load_robot("r1"), Log()
    titles = {
        True: f"both arms home after {len(SEEDS)} wanders",
        False: f"{len(SEEDS)} reachable poses met within 1 mm and 1 degree",
    }
    with ProcessPoolExecutor() as pool:
        for wanders, title in titles.items():
            for way, travels, compensated in WAYS:
                each = partial(attempt, wanders=wanders, travels=travels, compensated=compensated)
                results, logs = zip(*pool.map(each, SEEDS), strict=True)
                yield share(f"{title}, {way}", results, **({"at_least": 99} if compensated else {}))
                for one in logs if compensated else ():
                    log.add(one)
    yield Figure("wait before travel moves, median", np.median(log.waits), "s", at_most=0.2)
    yield Figure("the same, longest", max(log.waits), "s")
    yield Figure("time to arrive, median", np.median(log.durations), "s")
    yield Figure("travels that moved a part by 1 mm", sum(each > 0.001 for each in log.nudges))

    refusals = [ideal_travel(robot, *case, log.ticks) for case in hopeless(robot)]
    reported = [seconds if told == {"no_path"} else math.inf for told, seconds, _ in refusals]
    yield Figure("no path: longest until it is reported", max(reported), "s", at_most=2)
    yield Figure("no path: arms that moved", sum(moved for *_, moved in refusals), at_most=0)

    shapes, crowded = strewn(robot, 200), []
    ends = [ideal_travel(robot, shapes, reachable(robot, s, shapes), crowded) for s in SEEDS[:20]]
    yield share("200 obstacles, ideal drives: poses met", [end[0] == {"arrived"} for end in ends])
    for title, ticks in (("tick in travel", log.ticks), ("200 obstacles: tick in travel", crowded)):
        yield Figure(f"{title}, p99.9", np.percentile(ticks, 99.9), "ms")
        yield Figure(f"{title}, longest", max(ticks), "ms", at_most=1e3 * PERIOD)
