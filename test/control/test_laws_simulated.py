"""Four laws hold through any mix of inputs and faults, as MuJoCo's own contacts and joints show.

No link touches an obstacle. A steady force stays within 1.25 times its bound. Speeds stay within
10% of their limits. No motion begins without an engage.
"""

import math
import os
import tempfile
from collections import deque
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule, run_state_machine_as_test

from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.sim.drives import drive_parameters
from support.body import apart, assert_balanced
from support.drafted import drafted_arm
from support.faults import Faults, seconds
from support.harness import entry, moved
from support.makers import matrix, p_and_q
from support.rig import Rig
from support.simulated_cell import CYCLE, SimulatedRobot, random_scene

# These are the manual's figures.
SPEEDS = {  # m/s and rad/s
    "free": (1.0, 3.0),
    "joints": (1.0, 3.0),
    "insert": (0.1, 0.5),
    "rotate": (1.0, 1.5),
    "travel": (0.35, 1.5),
    "precision": (0.05, 0.3),
}
JOINT_SPEED, GENTLE_FORCE = 3.0, 6.0  # rad/s and N
ROBOTS = {"r1": (0.25, 40.0), "so101": (0.11, 20.0), "drafted": (0.3, 40.0)}  # m of scene, and N
STEADY = 50  # cycles over which a force must last, from 0.5 s after the touch
HANDOVER = 0.8  # s for which the limits of the last mode still apply
places = st.integers(0, 7)  # six bodies, the table, and free space


class SimulatedCell(Faults):
    torso = "hold"

    def __init__(self, name):
        super().__init__()
        self.name, (self.size, self.free_force) = name, ROBOTS[name]
        self.folder = tempfile.TemporaryDirectory()

    @initialize(seed=st.integers(0, 10**6), place=st.integers(3, 5))
    def start(self, seed, place):
        folder, self.chance = Path(self.folder.name), np.random.default_rng(seed)
        profile = drafted_arm(folder) if self.name == "drafted" else self.name
        self.model = robot = load_robot(profile)
        self.scene = random_scene(robot, self.size, self.chance, folder / "scene.json")
        self.plant = SimulatedRobot(robot, self.scene)
        self.parts = self.plant.world.parts()
        self.rig = Rig(
            lookup=self.find_part,
            plant=self.plant,
            robot=profile,
            torso=self.torso,
            scene=str(folder / "scene.json"),
            **drive_parameters(robot, sags=False),
        )
        self.asked = deque([(self.rig.now, "free", False)])  # since when each mode was in use
        self.poses, self.forces, self.rest = deque(maxlen=4), [], None
        self.hand_is_far, self.held_at, self.jolted_at = False, 0.0, 0.0
        self.rig.after_tick.append(lambda _: self.watch_stops(self.rig.converter.view.supervision))
        self.plant.after_cycle = self.check
        self.reach(place, "free", False, 1.0, 0.5, 1.5)

    def find_part(self, name):
        return (name in self.parts and Attachment("world", self.parts[name], self.rig.now)) or None

    def check(self):
        rig = self.rig
        while len(self.asked) > 1 and self.asked[1][0] < rig.now - HANDOVER - 2 * rig.tick_time:
            self.asked.popleft()
        force, total = np.zeros(3), 0.0
        for link, body, on_link in self.plant.contacts():
            assert body in self.parts, f"no link touches an obstacle: {link} and {body}"
            force += on_link
            total += np.linalg.norm(on_link)
        # The gripper's own force is not bounded, and a finger that strikes a part jolts the arm.
        is_clamped = total > 2.0 * np.linalg.norm(force)
        if is_clamped or (total and self.plant.finger_speed("L") > 0.1):
            self.jolted_at = rig.now
        self.check_force(float(np.linalg.norm(force)) * (rig.now > self.jolted_at))
        if rig.now < self.jolted_at + 0.1:
            self.poses.clear()
        self.poses.append(self.plant.tool(self.model.arms["L"].tool))
        self.check_speeds()
        self.check_stillness()

    def check_force(self, newtons):
        # Force is worked out from the joint states, so it is known only while they are believed.
        now, supervision = self.rig.now, self.rig.converter.view.supervision
        is_heard = supervision.feed.age(now) < 0.1 and not supervision.trust.doubt
        # A mode that was asked for is not in use while the arm holds, or while a topic drives it.
        if supervision.state != "tracking" or str(self.rig.port) not in supervision.targets.sender:
            self.held_at = now
        self.forces = [*self.forces, newtons] if newtons > 0.5 and is_heard else []
        if len(self.forces) > 50 + STEADY:
            is_gentle = all(mode == "insert" or precise for _, mode, precise in self.asked)
            is_gentle &= now > self.held_at + HANDOVER
            bound = GENTLE_FORCE if is_gentle else self.free_force
            steady = np.mean(self.forces[-STEADY:])
            assert steady <= 1.25 * bound, f"force of {steady:.1f} N against {bound}"

    def check_speeds(self):
        speeds = dict(zip(self.plant.world.joint_names, self.plant.world.velocities(), strict=True))
        for name in self.model.arm_joints:
            limit = min(JOINT_SPEED, self.model.urdf.joints[name].speed)
            assert abs(speeds[name]) <= 1.1 * limit, f"speed of {name}: {speeds[name]:.2f}"
        limits = [SPEEDS["precision" if precise else mode] for _, mode, precise in self.asked]
        (p, q), (last_p, last_q), span = self.poses[-1], self.poses[0], 3 * CYCLE
        moved_by = np.array([math.dist(p, last_p), 2 * math.acos(min(1.0, abs(q @ last_q)))])
        shares = moved_by / span / np.max(limits, axis=0)
        assert shares.max() <= 1.1, f"speed of the tool: {shares} of {np.max(limits, axis=0)}"

    def check_stillness(self):
        """An arm that lets go of what it pressed on may give way by a few millimetres."""
        if self.still_from is None or self.rig.now < self.still_from + 0.3:
            self.rest = None
            return
        names = self.model.arm_joints + self.model.torso_joints
        joints = np.array([self.plant.positions[name] for name in names])
        self.rest = joints if self.rest is None else self.rest
        assert np.abs(joints - self.rest).max() < 0.02, "no motion begins without an engage"

    def target(self, place):
        """Return a tool pose inside a body or the table, or anywhere near."""
        start, bodies = self.rig.tool(), [*self.scene.obstacles, *self.scene.parts]
        anywhere = self.model.home_pose("L").p + self.size * self.chance.uniform(-1, 1, 3)
        below = (*anywhere[:2], self.model.profile.table.top - 0.05)
        point = [*(each.pose.p for each in bodies), below, anywhere][place]
        return moved(start, point - start[:3, 3], self.chance.normal(0, 0.3, 3))

    def use(self, mode, precision):
        self.asked.append((self.rig.now, mode, precision))

    def engage_in(self, mode, precision, arm, time):
        """`arm` gives the entry for each time since the engage."""

        def hand(t):
            # Whatever the hand did during a long outage, it is now far from the tool.
            fields = self.far_entry(mode) if self.hand_is_far else arm(t)
            options = {"precision": precision, "anchor": "absolute", **self.options(mode)}
            return options | {"arms": [fields | {"mode": mode}]}

        self.rig.fields = {"clutch": 0}
        self.rig.run(self.rig.tick_time)
        self.hand_is_far = False
        self.engage(hand, 0.0)
        self.use(mode, precision)
        self.rig.run(time)

    def options(self, mode):
        return {}

    def far_entry(self, mode):
        if mode == "joints":
            return {"id": "L", "joints": self.far_joints}
        return entry("L", self.far_pose)

    @rule(
        place=places,
        mode=st.sampled_from(["free", "free", "insert", "rotate", "travel"]),
        precision=st.sampled_from([False, False, True]),
        grip=st.sampled_from([0.0, 1.0]),
        duration=st.sampled_from([0.15, 0.5, 1.0]),
        time=st.sampled_from([0.3, 1.5, 2.5]),
    )
    def reach(self, place, mode, precision, grip, duration, time):
        start, goal = self.rig.tool(), self.target(place)
        way, turn = (goal - start)[:3, 3], self.chance.normal(0, 0.4, 3)

        def arm(t):
            share = 1.0 if mode == "travel" else min(1.0, t / duration)
            return entry("L", moved(start, way * share, turn * share), grip=grip)

        self.engage_in(mode, precision, arm, time)

    @rule(
        spread=st.sampled_from([0.1, 0.4, 1.2]),
        precision=st.booleans(),
        time=st.sampled_from([0.3, 1.5, 2.5]),
    )
    def lead_the_joints(self, spread, precision, time):
        start = self.joints()
        way = self.chance.normal(0, spread, len(start))

        def arm(t):
            return {"id": "L", "joints": (start + way * min(1.0, t / 0.4)).tolist()}

        self.engage_in("joints", precision, arm, time)

    def joints(self):
        return np.array([self.plant.positions[name] for name in self.model.arms["L"].joints])

    @rule(place=places, as_twist=st.booleans(), time=st.sampled_from([0.3, 1.5, 2.5]))
    def stream_on_a_topic(self, place, as_twist, time):
        rig = self.rig
        rig.fields, rig.publish = {"clutch": 0}, None
        rig.run(0.1 + rig.tick_time)
        rig.fields, goal = None, self.target(place)
        pose, speed = Pose(*map(tuple, p_and_q(goal).values())), (goal - rig.tool())[:3, 3].tolist()
        if rig.streams.resume(rig.now):
            self.note_engage()
        self.use("free", False)
        rig.publish = lambda now: (
            rig.streams.twist("L", "world", speed, (0.0, 0.0, 0.5), now)
            if as_twist
            else rig.streams.pose("L", "world", pose, now)
        )
        rig.run(time)

    @rule(time=seconds)
    def release(self, time):
        self.rig.fields, self.rig.publish = {"clutch": 0}, None
        self.expect_stillness(0.3 + 2 * self.rig.tick_time)
        self.rig.run(time)

    @rule(rewinds=st.booleans(), is_announced=st.booleans(), time=seconds)
    def reset_the_simulator(self, rewinds, is_announced, time):
        """A reset that nobody announces can be seen only if it moves the arm."""
        home = [self.model.home[name] for name in self.model.arms["L"].joints]
        is_seen = is_announced or np.abs(self.joints() - home).max() > 0.5
        self.plant.reset(self.rig.now, 1.0, rewinds)
        self.rig.converter.view.scene_resets += is_announced
        self.poses.clear()
        self.rest = None
        if is_seen:
            self.still_from = self.rig.now - 1.0
        self.rig.run(time)

    @precondition(lambda self: callable(self.rig.fields))
    @rule(lost=st.sampled_from(["link", "states"]), length=st.floats(0.05, 6.0), time=seconds)
    def lose(self, lost, length, time):
        rig = self.rig
        rig.run(0.02)
        setattr(rig, f"{lost}_lost_until", rig.now + length)
        if length > 2.1:
            rig.run(1.5)
            self.far_pose = moved(rig.tool(), (0.0, 0.0, 0.5 * self.size))
            self.far_joints, self.hand_is_far = (self.joints() + 0.5).tolist(), True
            self.expect_stillness(2 * rig.tick_time)
        rig.run(getattr(rig, f"{lost}_lost_until") - rig.now + time)

    def teardown(self):
        """Once all is well again, a person can drive: the laws are not kept by never moving."""
        if self.rig and self.stop_arrived is None:
            self.recover()
            self.reset_the_simulator(False, True, 2.0)
            before = self.rig.tool()
            self.engage_in("free", False, lambda _: entry("L", moved(before, (0, 0, 0.01))), 0.8)
            assert (self.rig.tool() - before)[2, 3] > 0.005, self.rig.status
        self.folder.cleanup()


class WholeBodyCell(SimulatedCell):
    """The R1 with its torso free, whose operator also links the hands and moves the torso."""

    torso, fields = "auto", {}

    def __init__(self):
        super().__init__("r1")
        self.size, self.torso_poses = 0.35, deque(maxlen=4)

    def options(self, mode):
        return self.fields | ({"linked": 0} if mode == "joints" else {})

    @rule(
        linked=st.booleans(),
        lift=st.sampled_from([0, 0, -1, 1]),
        turn=st.sampled_from([0, 0, -1, 1]),
    )
    def work_the_controls(self, linked, lift, turn):
        self.fields = {"linked": linked, "torso_lift": lift, "torso_turn": turn}

    def check_speeds(self):
        super().check_speeds()
        if len(self.poses) == 1:
            self.torso_poses.clear()
        self.torso_poses.append(pose := matrix(*self.plant.tool("torso")))
        assert_balanced(pose, spare=0.002)
        shares = np.divide(apart(pose, self.torso_poses[0]), (200, math.degrees(0.5))) / (3 * CYCLE)
        assert shares.max() <= 1.1, f"speed of the torso: {shares} of the maker's"

    def teardown(self):
        self.fields = {}
        super().teardown()


def test_a_tool_that_slides_up_a_slope_keeps_its_bound_in_a_slow_loop():
    cell = SimulatedCell("so101")
    cell.start(place=5, seed=0)
    cell.rig.run(3.0)
    cell.change_the_ticks_pace(tick_time=0.03, time=1.5)
    assert cell.plant.world.data.ncon
    cell.teardown()


def test_a_tool_does_not_wedge_itself_between_a_part_and_an_obstacles_clearance():
    cell = SimulatedCell("so101")
    cell.start(place=4, seed=565)
    places = [0, 0, 4, 5, 3, 6, 0, 4, 6, 3, 6, 1, 1, 2]
    times = [0.3, 2.5, 0.3, 0.3, 1.5, 1.5, 0.3, 0.3, 1.5, 1.5, 2.5, 0.3, 2.5, 1.5]
    for step, (place, time) in enumerate(zip(places, times, strict=True)):
        cell.stream_on_a_topic(place, step in (2, 8, 11, 12), time)
    assert cell.plant.world.data.ncon
    cell.teardown()


@pytest.mark.timeout(0 if "AIM_TELEOP_LAW_RUNS" in os.environ else 180)
@pytest.mark.parametrize("robot", [*ROBOTS, "whole_body"])
def test_the_laws_hold(robot):
    run_state_machine_as_test(
        WholeBodyCell if robot == "whole_body" else lambda: SimulatedCell(robot),
        settings=settings(
            max_examples=int(os.environ.get("AIM_TELEOP_LAW_RUNS", "8")),
            stateful_step_count=15,
            phases=[Phase.generate],  # Shrinking a failure takes many minutes.
        ),
    )
