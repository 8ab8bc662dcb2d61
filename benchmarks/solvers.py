"""Our IK and its peers behind one interface: `step(goals, dt)` and `joints()`, for both R1 arms."""

import json
import tempfile
import xml.etree.ElementTree as ET
from pathlib import Path

import mink
import mujoco
import numpy as np
import placo
from msgspec.structs import replace

from aim_teleop_ros.control.ik.solver import Goal, Solver
from aim_teleop_ros.control.torso.steering import Steering
from aim_teleop_ros.control.torso.task_kernel import ASSIST
from aim_teleop_ros.geometry import quaternion
from aim_teleop_ros.robot import Robot, load_robot
from aim_teleop_ros.robot.clearance import CLEARANCE, Clearance


def r1(capsules):
    robot = load_robot("r1")
    return robot if capsules else Robot(replace(robot.profile, capsules=(), table=None), robot.urdf)


class Ours:
    name = "aim_teleop"

    def __init__(self, robot):
        self._solver = Solver(robot)

    def step(self, goals, dt):
        self._solver.step({arm: Goal(pose, "free", 1.0, 3.0) for arm, pose in goals.items()}, dt)

    def joints(self):
        return self._solver.limiter.all_positions()


class OursWithTorso(Ours):
    """Every step solves for the torso, and limits it and both arms as one group."""

    def __init__(self, robot):
        super().__init__(robot)
        self._steering = Steering(self._solver.limiter)
        self._steering.record["task"], self._steering.record["pace"] = ASSIST, 1.0
        self._solver.limiter.arms["is_carried"] = True
        self._solver.limiter.regroup(False, True)

    def step(self, goals, dt):
        goals = {arm: Goal(pose, "free", 1.0, 3.0) for arm, pose in goals.items()}
        self._solver.step(goals, dt, self._steer)

    def _steer(self, _, dt):
        if self._steering.solve(dt):
            self._steering.apply()

    def joints(self):
        limiter = self._solver.limiter
        return limiter.kinematics.q[limiter.torso_joints].tolist() + limiter.all_positions()


def _words(*values):
    return " ".join(str(x) for value in values for x in value)


def arms_mjcf(robot, torso=()):
    """Only the arms' joints and those of `torso` move, so that the peers solve for no more than we do."""
    root = ET.Element("mujoco")
    ET.SubElement(
        root, "compiler", angle="radian", boundmass="0.01", boundinertia="1e-5", fusestatic="false"
    )
    bodies = {"world": ET.SubElement(ET.SubElement(root, "worldbody"), "body", name="base")}
    links = [arm.tool for arm in robot.arms.values()] + [c.link for c in robot.profile.capsules]
    needed = {joint.name for link in links for joint in robot.urdf.chains[link]}
    for joint in (j for j in robot.urdf.joints.values() if j.name in needed):
        moves = joint.name in robot.arm_joints + torso
        pose = joint.origin if moves else joint.parent_from_child(robot.home)
        body = ET.SubElement(
            bodies[joint.parent],
            "body",
            name=joint.child,
            pos=_words(pose.p),
            quat=_words(pose.wxyz),
        )
        bodies[joint.child] = body
        if moves:
            ET.SubElement(
                body,
                "joint",
                name=joint.name,
                axis=_words(joint.axis),
                range=f"{joint.lower} {joint.upper}",
            )
    for index, capsule in enumerate(robot.profile.capsules):
        shape = {"type": "capsule", "fromto": _words(capsule.start, capsule.end)}
        if capsule.start == capsule.end:
            shape = {"type": "sphere", "pos": _words(capsule.start)}
        ET.SubElement(
            bodies[capsule.link], "geom", shape, name=str(index), size=str(capsule.radius)
        )
    if table := robot.profile.table:
        size = _words(np.divide(table.size, 2))
        body = ET.SubElement(bodies["world"], "body", name="table", pos=_words(table.centre))
        ET.SubElement(body, "geom", name="table", type="box", size=size)
    return ET.tostring(root, encoding="unicode")


def watched_pairs(robot):
    """The names of the geoms in each pair that we watch."""
    watched = Clearance(robot).pairs[["first", "second"]].tolist()
    return [(str(a), str(b) if b >= 0 else "table") for a, b in watched if b >= -1]


class Mink:
    """The same position and speed limits, capsule pairs and QP solver. It has no acceleration limit."""

    name = "mink"

    def __init__(self, robot, torso=()):
        model = mujoco.MjModel.from_xml_string(arms_mjcf(robot, torso))
        home = np.array([robot.home[name] for name in torso + robot.arm_joints])
        self._state = mink.Configuration(model, home)
        self._tasks = {
            arm_id: mink.FrameTask(
                arm.tool, "body", position_cost=1.0, orientation_cost=0.3, lm_damping=1.0
            )
            for arm_id, arm in robot.arms.items()
        }
        if torso:
            self._tasks["posture"] = mink.PostureTask(model, [0.05] * len(torso) + [0.0] * 12)
            self._tasks["posture"].set_target(home)
        self._limits = [
            mink.ConfigurationLimit(model),
            mink.VelocityLimit(
                model, dict.fromkeys(robot.arm_joints, 3.0) | dict.fromkeys(torso, 0.5)
            ),
        ]
        if robot.profile.capsules:
            pairs = [([a], [b]) for a, b in watched_pairs(robot)]
            links = [each.link for each in robot.profile.capsules] if torso else []
            pairs += [([str(i)], ["table"]) for i, x in enumerate(links) if not robot.arm_moving(x)]
            self._limits.append(
                mink.CollisionAvoidanceLimit(
                    model,
                    pairs,
                    minimum_distance_from_collisions=CLEARANCE,
                    collision_detection_distance=0.05,
                )
            )

    def step(self, goals, dt):
        for arm_id, pose in goals.items():
            self._tasks[arm_id].set_target(mink.SE3(np.array(pose.wxyz + pose.p)))
        speeds = mink.solve_ik(
            self._state, self._tasks.values(), dt, "daqp", damping=1e-6, limits=self._limits
        )
        self._state.integrate_inplace(speeds, dt)

    def joints(self):
        return self._state.q.tolist()


class Placo:
    """The same position and speed limits and capsule pairs, in C++. It has no acceleration limit."""

    name = "placo"

    def __init__(self, robot):
        self._names = robot.arm_joints
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "arms.xml").write_text(arms_mjcf(robot))
            flags = placo.Flags.mjcf | placo.Flags.ignore_collisions
            self._robot = model = placo.RobotWrapper(f"{folder}/arms.xml", flags)
            # It names a geom for its body, and its place among that body's geoms.
            geoms, links = (
                [g.name for g in model.collision_model.geometryObjects],
                [c.link for c in robot.profile.capsules],
            )
            names = {str(i): f"{link}_{links[:i].count(link)}" for i, link in enumerate(links)} | {
                "table": "table_0"
            }
            pairs = [[geoms.index(names[each]) for each in pair] for pair in watched_pairs(robot)]
            Path(folder, "pairs.json").write_text(json.dumps(pairs))
            model.load_collision_pairs(f"{folder}/pairs.json")
        for name in self._names:
            model.set_joint(name, robot.home[name])
            model.set_velocity_limit(name, 3.0)
        model.update_kinematics()
        self._solver = solver = placo.KinematicsSolver(model)
        solver.mask_fbase(True)
        solver.enable_joint_limits(True)
        solver.enable_velocity_limits(True)
        self._tasks = {
            arm_id: solver.add_frame_task(arm.tool, np.eye(4)) for arm_id, arm in robot.arms.items()
        }
        for arm_id, task in self._tasks.items():
            task.configure(arm_id, "soft", 1.0, 0.09)
        if pairs:
            avoidance = solver.add_avoid_self_collisions_constraint()
            avoidance.self_collisions_margin, avoidance.self_collisions_trigger = CLEARANCE, 0.05

    def prepare(self, goals):
        """Its goals are matrices, which are made before the clock starts."""
        matrices = {arm_id: np.eye(4) for arm_id in goals}
        for arm_id, pose in goals.items():
            matrices[arm_id][:3] = np.column_stack([quaternion.to_matrix(pose.wxyz), pose.p])
        return matrices

    def step(self, goals, dt):
        for arm_id, matrix in goals.items():
            self._tasks[arm_id].T_world_frame = matrix
        self._solver.dt = dt
        self._solver.solve(True)
        self._robot.update_kinematics()

    def joints(self):
        return [self._robot.get_joint(name) for name in self._names]


class DampedLeastSquares:
    """As Isaac Lab's DifferentialIKController with its default lambda of 0.01: no limit of any kind."""

    name = "damped least squares"

    def __init__(self, robot):
        self._model = mujoco.MjModel.from_xml_string(arms_mjcf(robot))
        self._data = mujoco.MjData(self._model)
        self._data.qpos = [robot.home[name] for name in robot.arm_joints]
        self._tools = {arm_id: self._data.body(arm.tool) for arm_id, arm in robot.arms.items()}

    def step(self, goals, dt):
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        jacobian, error = np.zeros((6, self._model.nv)), np.zeros(6)
        for arm_id, pose in goals.items():
            tool = self._tools[arm_id]
            mujoco.mj_jacBody(self._model, self._data, jacobian[:3], jacobian[3:], tool.id)
            mujoco.mju_subQuat(error[3:], np.array(pose.wxyz), tool.xquat)
            error[:3], error[3:] = pose.p - tool.xpos, tool.xmat.reshape(3, 3) @ error[3:]
            self._data.qpos += jacobian.T @ np.linalg.solve(
                jacobian @ jacobian.T + 1e-4 * np.eye(6), error
            )

    def joints(self):
        return self._data.qpos.tolist()
