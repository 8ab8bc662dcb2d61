"""Our IK and its peers behind one interface: `step(goals, dt)` and `joints()`, for both R1 arms."""

import xml.etree.ElementTree as ET

import mink
import mujoco
import numpy as np
from msgspec.structs import replace

from aim_teleop_ros.control.ik.solver import Goal, Solver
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


def _words(*values):
    return " ".join(str(x) for value in values for x in value)


def arms_model(robot):
    """Only the arms' joints move, so that the peers solve for no more than we do."""
    root = ET.Element("mujoco")
    ET.SubElement(
        root, "compiler", angle="radian", boundmass="0.01", boundinertia="1e-5", fusestatic="false"
    )
    bodies = {"world": ET.SubElement(root, "worldbody")}
    links = [arm.tool for arm in robot.arms.values()] + [c.link for c in robot.profile.capsules]
    needed = {joint.name for link in links for joint in robot.urdf.chains[link]}
    for joint in (j for j in robot.urdf.joints.values() if j.name in needed):
        moves = joint.name in robot.arm_joints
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
        ends = _words(capsule.start, capsule.end)
        ET.SubElement(
            bodies[capsule.link],
            "geom",
            name=str(index),
            type="capsule",
            fromto=ends,
            size=str(capsule.radius),
        )
    if table := robot.profile.table:
        size = _words(np.divide(table.size, 2))
        ET.SubElement(
            bodies["world"], "geom", name="table", type="box", pos=_words(table.centre), size=size
        )
    return mujoco.MjModel.from_xml_string(ET.tostring(root, encoding="unicode"))


class Mink:
    """The same position and speed limits, capsule pairs and QP solver. It has no acceleration limit."""

    name = "mink"

    def __init__(self, robot):
        model = arms_model(robot)
        self._state = mink.Configuration(
            model, np.array([robot.home[name] for name in robot.arm_joints])
        )
        self._tasks = {
            arm_id: mink.FrameTask(
                arm.tool, "body", position_cost=1.0, orientation_cost=0.3, lm_damping=1.0
            )
            for arm_id, arm in robot.arms.items()
        }
        self._limits = [
            mink.ConfigurationLimit(model),
            mink.VelocityLimit(model, dict.fromkeys(robot.arm_joints, 3.0)),
        ]
        if robot.profile.capsules:
            watched = Clearance(robot).pairs[["first", "second"]].tolist()
            pairs = [([str(a)], [str(b) if b >= 0 else "table"]) for a, b in watched if b >= -1]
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


class DampedLeastSquares:
    """As Isaac Lab's DifferentialIKController with its default lambda of 0.01: no limit of any kind."""

    name = "damped least squares"

    def __init__(self, robot):
        self._model = arms_model(robot)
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
