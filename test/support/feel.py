"""A hand, the receiver, the converter and a simulator, each at its own pace on one made-up clock.

They are joined as the nodes are: a packet starts a tick and a timer fills in, the simulator takes the
newest command in each of its cycles, and its joints come back as reports. Tools are measured by
independent forward kinematics.
"""

import json
import math
from collections import deque
from pathlib import Path

import mujoco
import numpy as np

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.control.tick.inputs import JointReport, TickContext, TickInput
from aim_teleop_ros.control.tick.timing import PERIOD
from aim_teleop_ros.link import Receiver
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.parameter_file import read_parameter_file
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.senders.scripting.context import ScriptContext
from aim_teleop_ros.sim.drives import drive_parameters
from aim_teleop_ros.sim.mujoco.world import World
from aim_teleop_ros.tuning.fit import fit_drives
from aim_teleop_ros.tuning.motions import Motions
from aim_teleop_ros.tuning.result import parameter_file
from support.harness import entry, moved
from support.makers import Reference

HAND_RATE = 60.0  # Hz


class Feel:
    """`parameters` go over what launch would say of the drives, or with `known` off, over nothing.

    `lag` gives the simulator's drives another damping, of which the converter is not told.
    Unless it `sees` the parts, the converter cannot look them up.
    With `shipped`, the hand's packets go through the `Session` that every shipped sender uses.
    """

    def __init__(
        self,
        known=True,
        sags=False,
        lag=None,
        rate=100.0,
        state_delay=0.001,
        sees=True,
        shipped=False,
        **parameters,
    ):
        self._sees = sees
        self._session = Session(self._receive, "world") if shipped else None
        self.model = robot = load_robot(parameters.get("robot", "r1"))
        told = drive_parameters(robot, sags) if known else {}
        self.parameters = Parameters().changed({"scene": "none"} | told | parameters)
        self.world = World(robot, load_scene(self.parameters.scene, robot), sags)
        for name in robot.arm_joints if lag else ():
            drive = self.world.model.actuator(name)
            drive.biasprm[2] = lag * drive.biasprm[1]
        self.world.step(1.0)
        self.converter = Converter(self.parameters, robot=robot, fixtures=(), lookup=self._find)
        self.receiver = Receiver(self.converter.view, self.parameters)
        self.reference = Reference(robot.urdf.text)
        self.now, self._seq = 1000.0, 0
        self.cycle, self.state_delay = 1.0 / rate, state_delay
        self._next = {"hand": self.now + 0.0031, "robot": self.now, "tick": self.now + PERIOD}
        self._reports, self._command = deque(), None
        self.fields, self.hand = {"clutch": 0}, None  # `hand` gives the arms' entries for a time
        self.commands, self.states = [], []  # each with its time
        self.each_cycle, self.on_hand = [], self._send
        self.tick_time, self._busy_until = lambda: 0.0, 0.0  # s until the next tick can begin
        self.robot_stall = lambda: 0.0  # s by which the simulator's next cycle is late
        self._cycled = self.now - self.cycle
        self.run(1.3)
        self.start = self.pose_of(self.converter.status().arms["L"].commanded)
        self.fields = {"clutch": 1, "anchor": "absolute"}
        self.follow(lambda t: self.start, 0.2)

    def _find(self, name):
        pose = self.world.parts().get(name) if self._sees else None
        return pose and Attachment("world", pose, self.now)

    @staticmethod
    def pose_of(pose):
        result = np.eye(4)
        result[:3, 3] = pose.p
        mujoco.mju_quat2Mat(turn := np.zeros(9), np.array(pose.wxyz))
        result[:3, :3] = turn.reshape(3, 3)
        return result

    def run(self, seconds):
        end = self.now + seconds
        while (self._next[event := min(self._next, key=self._next.get)]) <= end:
            self.now = self._next[event]
            if event == "robot":
                self._cycle()
                continue
            if event == "hand":
                self._next["hand"] += 1.0 / HAND_RATE
                self.on_hand()
            self._tick()
        self.now = end

    def _send(self):
        self._seq += 1
        header = {"v": 1, "type": "ee_targets", "seq": self._seq, "frame": "world"}
        fields = self.fields | {"arms": self.hand(self.now) if self.hand else []}
        if self._session:
            self._session.send(fields, self.now)
        else:
            self._receive(json.dumps(header | fields).encode())

    def _receive(self, datagram):
        self.receiver.handle(datagram, ("127.0.0.1", 40_000), self.now)

    def _cycle(self):
        self._next["robot"] += self.cycle + self.robot_stall()
        self.world.command(self._command or {})
        self.world.step(self.now - self._cycled)
        self._cycled = self.now
        self.states.append((self.now, positions := self.world.positions()))
        self._reports.append(JointReport(self.now + self.state_delay, positions, self.world.time))
        for act in self.each_cycle:
            act()

    def _tick(self):
        if self.now < self._busy_until:
            self._next["tick"] = self._busy_until
            return
        self._busy_until = self.now + self.tick_time()
        self._next["tick"], reports = self.now + PERIOD, []
        while self._reports and self._reports[0].arrived <= self.now:
            reports.append(self._reports.popleft())
        context = TickContext(tuple(reports), 1, 1)
        tick = TickInput(self.now, self.receiver.latest(self.now), context=context)
        if positions := self.converter.step(tick).positions:
            self._command = dict(zip(self.model.commanded_joints, positions, strict=True))
            self.commands.append((self.now, self._command))

    def tool(self, joints=None, arm="L"):
        """Where it really is, or would be with those `joints`."""
        positions = self.world.positions() | (joints or {})
        return self.reference.pose(self.model.arms[arm].tool, positions)

    def follow(self, path, seconds, **fields):
        """The left hand goes along `path`, a pose for each time. The result is times, and tool points."""
        began, first = self.now, len(self.states)
        self.hand = lambda now: [entry("L", path(now - began), **fields)]
        self.run(seconds)
        states = self.states[first:]
        points = [self.tool(joints)[:3, 3] for _, joints in states]
        return np.array([time - began for time, _ in states]), np.array(points)

    def go(self, goal, seconds=1.5, rest=1.0, **fields):
        """From where the reference is, by a straight line, with the same orientation as `goal`."""
        start = self.converter.status().arms["L"].commanded.p
        away = np.subtract(start, goal[:3, 3])
        return self.follow(
            lambda t: moved(goal, away * (1.0 - eased(t / seconds))), seconds + rest, **fields
        )

    @property
    def arm(self):
        return self.converter.status().arms["L"]

    def force_on(self, body):
        """Newtons in all, with which things touch that body, the table aside."""
        model, data = self.world.model, self.world.data
        total, wrench = np.zeros(3), np.zeros(6)
        pairs = model.geom_bodyid[data.contact.geom]
        for index in np.flatnonzero((pairs == model.body(body).id).any(axis=1)):
            names = [model.body(each).name for each in pairs[index]]
            if "table" not in names:
                mujoco.mj_contactForce(model, data, index, wrench)
                force = wrench[:3] @ data.contact.frame[index].reshape(3, 3)
                total += force if names[0] == body else -force
        return float(np.linalg.norm(total))


def eased(share):
    """A person's reach: the least jerk."""
    s = min(1.0, share)
    return s**3 * (10 - 15 * s + 6 * s * s)


def lag(feel, speed=0.16, radius=0.05):
    """Seconds by which the tool trails a hand that circles."""
    rate = speed / radius

    def by(t):
        return radius * np.array([0.0 * t, np.sin(rate * t), 1.0 - np.cos(rate * t)])

    times, points = feel.follow(lambda t: moved(feel.start, by(t)), 1.0 + math.tau / rate)
    times, (_, y, z) = times[times > 1.0], (points[times > 1.0] - feel.start[:3, 3]).T
    turned = np.exp(1j * rate * times) / ((radius - z) + 1j * y)
    feel.go(feel.start, 0.5, 0.8)
    return float(np.angle(turned.mean()) / rate)


def overshoot(feel, share, way, length):
    """Metres by which the tool passes a hand that goes `length` along `way`, as `share` of the time."""
    way = np.array(way, float)
    _, points = feel.follow(lambda t: moved(feel.start, way * length * share(t)), 2.0)
    along = points @ way
    feel.go(feel.start, 0.6, 0.8)
    return float(along.max() - along[-1])


def reach_overshoot(feel, way):
    return overshoot(feel, lambda t: eased(t / 0.5), way, 0.12)


def stop_overshoot(feel, way):
    return overshoot(feel, lambda t: min(1.0, t / 0.6), way, 0.12)


def jitter(feel, seconds=10.0):
    """The tool's standard deviation in metres, on each axis, from 1 mm on each of the hand's."""
    chance = np.random.default_rng(0)
    _, points = feel.follow(lambda t: moved(feel.start, chance.normal(0, 0.001, 3)), seconds)
    feel.go(feel.start, 0.1, 0.8)
    return float((points - points.mean(axis=0)).std())


PRESSING = str(Path(__file__).with_name("pressing.yaml"))
PIN_TOP, WEIGHT = (0.6, 0.1, 0.96), (0.58, 0.25, 0.93)  # where that scene has them


def pointing_down(point, by=(0, 0, 0)):
    """With the left arm's joints well inside their limits."""
    pose = np.diag([1.0, -1.0, -1.0, 1.0])
    return moved(pose, np.add(point, by), (0, 0, math.radians(-57)))


def error_at_rest(feel, goal):
    return float(np.linalg.norm((feel.tool() - goal)[:3, 3]))


def pick_up(feel, rest=1.5, **lifting):
    """The weight, by 8 cm. The result is where the hand then is."""
    over = pointing_down(WEIGHT, (0, 0, 0.08))
    feel.go(over, 1.5, 1.5, grip=1.0)
    feel.go(pointing_down(WEIGHT), 1.0, 0.5, grip=1.0)
    feel.go(pointing_down(WEIGHT), 0.1, 1.0, grip=0.0)
    feel.go(over, 1.5, rest, grip=0.0, **lifting)
    assert feel.world.parts()["weight"].p[2] > 0.98, "it has been lifted"
    return over


def press(feel, speed=0.02, over=0.0, depth=0.02, precision=0, **fields):
    """Come down on the pin at `speed`, and go `depth` past. The result is the force in each cycle.

    The hand, or what it holds, reaches about `over` further than the bare fingers.
    """
    feel.go(pointing_down(PIN_TOP, (0, 0, 0.07 + over)), 1.5, 0.5, grip=0.0)
    start = pointing_down(PIN_TOP, (0, 0, 0.03 + over))
    feel.go(start, 0.5, 1.0, grip=0.0)
    forces, touched = [], []
    feel.fields["precision"] = precision

    def note():
        forces.append(feel.force_on("pin"))
        if forces[-1] and not touched:
            touched.append(start[2, 3] - feel.tool()[2, 3])

    def hand(t):
        return moved(start, (0, 0, -min(speed * t, touched[0] + depth if touched else 0.1)))

    feel.each_cycle.append(note)
    feel.follow(hand, (0.02 + depth) / speed + 1.5, **{"mode": "insert"} | fields)
    feel.each_cycle.pop()
    feel.last_hand = hand(math.inf)
    return np.array(forces)


def tune(feel, lose=lambda: False):
    """What `aim-teleop tune` measures, through the wire."""

    def transmit(datagram):
        answer = not lose() and feel.receiver.handle(datagram, ("127.0.0.1", 40_001), feel.now)
        if answer:
            session.receive(answer, feel.now)

    feel.fields, feel.hand = {"clutch": 0}, None
    feel.run(0.1)
    session = Session(transmit, "world")
    while not session.tools:
        session.ask(feel.now)
        feel.run(0.1)
    context = ScriptContext(session, feel.now, lambda _: None)
    motions = Motions(context)
    steps, done = context.guarded(motions.steps()), []

    def cycle():
        context.now = feel.now
        session.ask(feel.now)
        if (fields := next(steps, done)) is done:
            done.append(True)
        elif fields:
            session.send(fields, feel.now)

    feel.on_hand = cycle
    while not done:
        feel.run(0.1)
    return fit_drives(motions.samples)


def tuned(drives, folder):
    """The parameters for those drives, by way of the file."""
    (file := Path(folder, "drives.yaml")).write_text(parameter_file(drives))
    return read_parameter_file(file)
