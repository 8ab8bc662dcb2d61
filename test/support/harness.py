"""The receiver and the converter around an ideal robot, on a clock that the test turns."""

import json

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.link import Receiver
from aim_teleop_ros.parameters import Parameters
from support.makers import Reference, p_and_q, rotation

DT = 0.01


def moved(pose, by=(0, 0, 0), turn=(0, 0, 0)):
    """A 4 x 4 `pose`, shifted and turned along the axes of the frame that it is in."""
    result = pose.copy()
    result[:3, 3] += by
    result[:3, :3] = rotation(turn) @ pose[:3, :3]
    return result


def entry(arm, pose, **fields):
    return {"id": arm, **p_and_q(pose), **fields}


class Operator:
    """A sender, which repeats its `fields` in every packet."""

    def __init__(self, harness, port, **fields):
        self.harness, self.address, self.seq = harness, ("127.0.0.1", port), 0
        self.fields = {"frame": "world", "clutch": 1, **fields}

    def packet(self, *arms, **fields):
        self.seq += 1
        return {
            "v": 1,
            "type": "ee_targets",
            "seq": self.seq,
            "arms": arms,
            **self.fields,
            **fields,
        }

    def send_raw(self, message):
        data = message if isinstance(message, bytes) else json.dumps(message).encode()
        answer = self.harness.receiver.handle(data, self.address, self.harness.now)
        return answer and json.loads(answer)

    def send(self, *arms, **fields):
        """One packet, with no tick."""
        return self.send_raw(self.packet(*arms, **fields))

    def stream(self, seconds, *arms, **fields):
        """A packet and a tick every `DT`. An arm may be a function of the seconds gone by."""
        for step in range(round(seconds / DT)):
            self.send(*(arm(step * DT) if callable(arm) else arm for arm in arms), **fields)
            self.harness.tick()

    def ask(self, **fields):
        return self.send_raw({"type": "ee_state_request", **fields})


class Harness:
    def __init__(self, start=None, lookup=None, fixtures=None, **parameters):
        parameters = Parameters().changed(parameters)
        self.converter = Converter(parameters, lookup=lookup, fixtures=fixtures)
        self.logged = []
        self.receiver = Receiver(self.converter.view, parameters, self.logged.append)
        self.robot = self.converter.robot
        self.reference = Reference(self.robot.urdf.text)
        self.command = self.robot.home | (start or {})
        self.measure = lambda command: command  # A test may put a worse robot here.
        self.now, self.result, self.history = 1000.0, {}, []
        self.operator = Operator(self, 40_000)
        self.tick()

    def use(self, converter):
        """Put another `converter` in the place of the harness's own."""
        self.converter, self.receiver = converter, Receiver(converter.view, converter.parameters)
        self.tick()

    def another(self, port=40_001, **fields):
        return Operator(self, port, **fields)

    def tick(self, dt=DT):
        self.now += dt
        self.converter.update_joints(self.measure(self.command))
        self.result = self.converter.convert_targets(self.receiver.latest(self.now), self.now)
        self.command = self.command | self.converter.by_joint(self.result)
        self.history.append((self.now, self.command))

    def wait(self, seconds):
        for _ in range(round(seconds / DT)):
            self.tick()

    @property
    def state(self):
        return self.converter.status().state

    def tool(self, arm="L", frame=None, command=None):
        """The commanded tool pose, by independent forward kinematics."""
        return self.reference.pose(self.robot.arms[arm].tool, command or self.command, frame)

    def mark(self):
        """Forget the history before now."""
        self.history = self.history[-1:]

    def path(self, arm="L"):
        return np.array([self.tool(arm, command=command) for _, command in self.history])

    def intervals(self):
        return np.diff([now for now, _ in self.history])

    def joints(self):
        return np.array(
            [[command[name] for name in self.robot.arm_joints] for _, command in self.history]
        )

    def joint_speeds(self):
        return np.diff(self.joints(), axis=0) / self.intervals()[:, None]

    def joint_travel(self):
        """The furthest that any joint has been from where it was at the mark."""
        return np.abs(self.joints() - self.joints()[0]).max()

    def top_speeds(self, arm="L"):
        """The tool's, in m/s and rad/s, since the mark."""
        path, intervals = self.path(arm), self.intervals()
        turns = Rotation.from_matrix(path[:, :3, :3])
        linear = np.linalg.norm(np.diff(path[:, :3, 3], axis=0), axis=1) / intervals
        return linear.max(), ((turns[1:] * turns[:-1].inv()).magnitude() / intervals).max()

    def assert_within_joint_limits(self):
        joints, speeds, intervals = self.joints(), self.joint_speeds(), self.intervals()
        limits = [self.robot.urdf.joints[name] for name in self.robot.arm_joints]
        assert np.isfinite(joints).all()
        assert (joints >= np.minimum(joints[0], [j.lower for j in limits]) - 1e-9).all()
        assert (joints <= np.maximum(joints[0], [j.upper for j in limits]) + 1e-9).all()
        assert (np.abs(speeds) <= np.minimum(3.0, [j.speed for j in limits]) + 1e-6).all()
        shortest = np.minimum(intervals[1:], (intervals[1:] + intervals[:-1]) / 2)
        assert (np.abs(np.diff(speeds, axis=0)) / shortest[:, None]).max() <= 30.0 + 1e-3

    def least_clearance(self, command=None):
        """The least distance between watched capsules, found by sampling their axes.

        One with a smaller clearance of its own counts as that much further from the table.
        """
        profile, command = self.robot.profile, command or self.command
        shares, points = np.linspace(0, 1, 120)[:, None], []
        for capsule in profile.capsules:
            pose = self.reference.pose(capsule.link, command)
            axis = np.array(capsule.start) * (1 - shares) + np.array(capsule.end) * shares
            points.append(axis @ pose[:3, :3].T + pose[:3, 3])
        least = np.inf
        pairs = self.converter.ik.solver.clearance.pairs
        for first, second in pairs[pairs["first_arm"] >= 0][["first", "second"]].tolist():
            if second >= 0:
                distance = (
                    cdist(points[first], points[second]).min() - profile.capsules[second].radius
                )
            else:
                outside = np.abs(points[first] - profile.table.centre) - np.divide(
                    profile.table.size, 2
                )
                distance = np.linalg.norm(np.maximum(outside, 0), axis=1).min()
                distance += 0.01 - profile.capsules[first].clearance
            least = min(least, distance - profile.capsules[first].radius)
        return least
