"""The receiver, the converter and the follower's back end around a `FollowerArm`, on a test's clock.

The bytes are the same as on a serial port, but they are handed over at once.
"""

import contextlib
import errno
from unittest import mock

import numpy as np
from scipy.optimize import least_squares

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.tick.inputs import TickInput
from aim_teleop_ros.link import Receiver
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.senders.devices.leader import Leader, Source
from aim_teleop_ros.servos.backend import FollowerBackend
from aim_teleop_ros.servos.bus import Bus
from aim_teleop_ros.servos.drives import inspect
from aim_teleop_ros.servos.follower import Follower
from aim_teleop_ros.twin import ArmState, LatestBuffer
from support.desk import Desk
from support.follower_arm import UPRIGHT, FollowerArm
from support.harness import DT, Operator
from support.makers import Reference
from support.servo_bus import NAMES


class Wire:
    """The part of pyserial's port that the product uses, joined to the servos `arm`."""

    def __init__(self, arm):
        self.arm, self.is_open, self._answer = arm, False, b""

    def _check(self, number=errno.EIO):
        if not self.arm.is_plugged:
            raise OSError(number, "unplugged")

    def open(self):
        self._check(errno.ENOENT)
        self.is_open = True

    def close(self):
        self.is_open = False

    @property
    def in_waiting(self):
        self._check()
        return len(self._answer)

    def read(self, size):
        data, self._answer = self._answer[:size], self._answer[size:]
        return data

    def write(self, data):
        self._check()
        assert self.is_open
        self._answer += self.arm.exchange(data)


def bus_on(wire):
    with mock.patch("serial.Serial", return_value=wire):
        return Bus("/dev/ttyACM1", "follower")


class FollowerCell:
    """It serves as a `Desk`'s harness. `track` holds the arm's true angles after each tick."""

    def __init__(self, arm, file=None, **parameters):
        self.arm, self.wire, self.now = arm, Wire(arm), 1000.0
        drives = inspect(bus_on(self.wire), file)
        parameters = Parameters().changed({"robot": "so101", "scene": "none"} | drives | parameters)
        self.converter = Converter(parameters)
        self.receiver = Receiver(self.converter.view, parameters)
        self.follower = Follower(bus_on(self.wire), file, lambda: self.now)
        self.backend = FollowerBackend(self.follower, self.converter)
        self._reference = Reference(self.converter.robot.urdf.text)
        self.operator = Operator(self, 40_000)
        self.runs_control = self.runs_bus = True
        self.track = [arm.angles]

    def tick(self, dt=DT):
        self.now += dt
        self.arm.advance(dt)
        if self.runs_bus and (measured := self.follower.cycle()):
            self.backend.hear(measured, self.now)
        if self.runs_control:
            context = self.backend.read(self.now)
            tick = TickInput(self.now, self.receiver.latest(self.now), context=context)
            self.backend.write(self.converter.step(tick), self.now)
            self.converter.remarks = () if context.conflict else tuple(self.backend.remarks())
        self.track.append(self.arm.angles)

    def wait(self, seconds):
        for _ in range(round(seconds / DT)):
            self.tick()

    def finish(self, goes_limp=False):
        return self.follower.finish(goes_limp, self._pass)

    def _pass(self, seconds):
        self.arm.advance(seconds)
        self.track.append(self.arm.angles)

    @property
    def status(self):
        return self.converter.status()

    @property
    def state(self):
        return self.status.state

    def tool(self, arm="L"):
        """Where it really is."""
        return self._reference.pose(
            "gripper_frame_link", dict(zip(NAMES, self.arm.angles, strict=True))
        )

    def mark(self):
        self.track, self.arm.goal_log[:] = self.track[-1:], []

    def travel(self):
        """The furthest that any joint has been from where it was at the mark."""
        return np.abs(np.array(self.track) - self.track[0]).max()

    def top_speed(self):
        """That of the fastest joint since the mark, apart from the jaw."""
        return np.abs(np.diff(self.track, axis=0))[:, :5].max() / DT


class LedFollower(Desk):
    """An operator with a leader arm, whose `angles` start as the follower's."""

    def __init__(self, cell):
        super().__init__(cell)
        self.cell, self.arm, self.angles = cell, cell.arm, cell.arm.angles
        buffer = LatestBuffer()

        def sample(now):
            buffer.update(
                ArmState(dict(zip(NAMES, self.angles.tolist(), strict=True)), {}, None), now
            )

        self.each_cycle.append(sample)
        self.devices.append(Leader(self.sender, {"L": Source(buffer, str)}))
        self.wait(1.3)

    def engage(self, then=0.5):
        self.sender.clutch = False
        self.wait(0.1)
        self.sender.clutch = True
        self.wait(then)

    def lead(self, to, seconds=1.0, then=0.5):
        start, steps = self.angles, round(seconds / DT)
        for step in range(1, steps + 1):
            self.angles = start + (np.array(to) - start) * (1 - np.cos(np.pi * step / steps)) / 2
            self.wait(DT)
        self.wait(then)


@contextlib.contextmanager
def led(arm=None, **parameters):
    """Yield a `LedFollower`, and fail on whatever its servos have suffered."""
    arm = arm or FollowerArm()
    yield LedFollower(FollowerCell(arm, **parameters))
    assert not arm.faults, arm.faults[:5]


def pointing_down(x, y, z, jaw):
    """The six angles that put the tool there, by a solver that is not the product's."""
    model = Reference(load_robot("so101").urdf.text)

    def errors(angles):
        pose = model.pose("gripper_frame_link", dict(zip(NAMES, [*angles, jaw], strict=True)))
        return [*(pose[:3, 3] - (x, y, z)), *(0.1 * (pose[:3, :3] - np.diag([-1, 1, -1])).ravel())]

    return np.array([*least_squares(errors, UPRIGHT[:5]).x, jaw])


def block_into_bin():
    """The leader's poses with which a person would do scene:=block_in_bin."""
    block, over_bin = (0.205, 0.06), (0.185, -0.1)
    stages = [
        (block, 0.07, 0.65),
        (block, 0.017, 0.65),
        (block, 0.017, -0.17),
        (block, 0.075, -0.17),
    ]
    stages += [(over_bin, 0.075, -0.17), (over_bin, 0.045, -0.17), (over_bin, 0.045, 0.4)]
    return [pointing_down(*xy, z, jaw) for xy, z, jaw in [*stages, (over_bin, 0.08, 0.4)]]


def is_in_bin(arm):
    """Whether MuJoCo has the block on the bin's floor, with the robot touching nothing."""
    x, y, z = arm.world.data.body("block").xpos - arm.world.data.body("bin").xpos
    return max(abs(x), abs(y)) < 0.04 and z < 0.02 and not arm.world.is_robot_touching()
