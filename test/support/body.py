"""The torso and linked hands on the simulated robot, with everything measured from MuJoCo's own state."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.parameters import Parameters
from support.harness import entry, moved
from support.makers import matrix, p_and_q

CYCLE = 1 / 60  # s
DOWN = np.diag([1.0, -1.0, -1.0, 1.0])


def down(xyz, yaw=0.0):
    """Return the 4 x 4 pose of a tool at `xyz` that points straight down."""
    return moved(DOWN, xyz, (0.0, 0.0, yaw))


def apart(poses, other):
    """Return the most millimetres and degrees by which any of `poses` differs from `other`."""
    errors = np.linalg.inv(other) @ np.reshape(poses, (-1, 4, 4))
    turns = Rotation.from_matrix(errors[:, :3, :3]).magnitude()
    return 1e3 * np.linalg.norm(errors[:, :3, 3], axis=1).max(), np.degrees(turns.max())


def assert_balanced(torso, spare=1e-6):
    """Check the R1's `torso` pose against the maker's own statement of its balance envelope."""
    x, sine = torso[0, 3] + 0.032845, torso[0, 2]
    assert -spare <= x <= 0.25 + spare and -(x + spare) / 0.32 <= sine <= (0.25 + spare - x) / 0.32


class Body:
    """A stack in lock step. It logs the torso's joints and the tools' poses in each cycle."""

    def __init__(self, seed=0, options=None, **parameters):
        self.run = LockStep(Parameters().changed(parameters), seed, **options or {})
        self.world, self.robot = self.run.world, self.run.world.robot
        self.disturb = lambda fields: fields
        self.watchers = []
        self.run.run(self.run.context.engage())
        self.run.after_cycle = self._log
        self.mark()

    def mark(self):
        """Forget the log before now."""
        self.torso, self.tools = [], {arm: [] for arm in self.robot.arms}
        self._log()

    def _log(self):
        self.torso.append([self.world.data.joint(name).qpos[0] for name in self.robot.torso_joints])
        for arm, poses in self.tools.items():
            poses.append(self.tool(arm))
        for watch in self.watchers:
            watch()

    def pose(self, name):
        body, pose = self.world.data.body(name), np.eye(4)
        pose[:3, :3], pose[:3, 3] = body.xmat.reshape(3, 3), body.xpos
        return pose

    def tool(self, arm):
        return self.pose(f"link:{self.robot.arms[arm].tool}")

    @property
    def status(self):
        return self.run.converter.status()

    def send(self, seconds, arms=lambda share: [], until=lambda: False, **fields):
        """Send the entries that `arms` gives for each share of `seconds`, or stop early at `until`."""

        def steps():
            count = max(1, round(seconds / CYCLE))
            for step in range(1, count + 1):
                packet = self.run.context.packet(frame="world", anchor="absolute")
                yield packet | {"arms": arms(step / count)} | fields
                if step > 6 and until():
                    return

        self.run.run(steps(), self.disturb)

    def lead(self, goals, seconds, rest=0.0, start=None, **fields):
        """Move hands to `goals` in straight lines with a smooth start and end, from `start` or the tools."""
        starts = {arm: self.tool(arm) if start is None else start for arm in goals}
        turns = {
            arm: Rotation.from_matrix(goal[:3, :3] @ starts[arm][:3, :3].T).as_rotvec()
            for arm, goal in goals.items()
        }
        options = {name: fields.pop(name) for name in ("grip", "mode") if name in fields}

        def arms(share):
            eased = (1 - np.cos(np.pi * min(1.0, share * (seconds + rest) / (seconds + 1e-9)))) / 2
            return [
                entry(
                    arm, moved(at, (goals[arm] - at)[:3, 3] * eased, turns[arm] * eased), **options
                )
                for arm, at in starts.items()
            ]

        self.send(seconds + rest, arms, **fields)

    def travel(self, goals, grip=None, **fields):
        """Travel to `goals`, and return whether the tools have really arrived."""
        arms = [entry(arm, goal, mode="travel", grip=grip) for arm, goal in goals.items()]

        def has_ended():
            told = {self.run.context.session.arm(arm).travel for arm in goals}
            return "no_path" in told or told == {"arrived"}

        self.send(0.15, lambda _: arms, **fields)
        self.send(30.0, lambda _: arms, has_ended, **fields)
        self.why = " ".join(arm.message for arm in self.status.arms.values())
        self.send(0.2, lambda _: arms, **fields)
        errors = [apart(self.tool(arm), goal) for arm, goal in goals.items()]
        return all(distance < 2.0 and angle < 1.0 for distance, angle in errors)

    def relative_error(self):
        """Return the most millimetres and degrees by which the tools' relative pose has changed."""
        poses = np.linalg.inv(self.tools["L"]) @ np.array(self.tools["R"])
        return apart(poses, poses[0])

    def contacts(self):
        """Yield the name of a body, that of another, and the force of the first on the second; both ways."""
        model, data, wrench = self.world.model, self.world.data, np.zeros(6)
        for index, geoms in enumerate(data.contact.geom.tolist()):
            mujoco.mj_contactForce(model, data, index, wrench)
            force = wrench[:3] @ data.contact.frame[index].reshape(3, 3)
            first, second = (model.body(model.geom_bodyid[geom]).name for geom in geoms)
            yield from ((first, second, force), (second, first, -force))

    def touching(self, name):
        return {second for first, second, _ in self.contacts() if first == name}

    def force_on(self, name, other):
        return np.linalg.norm(sum(f for a, b, f in self.contacts() if (a, b) == (name, other)))

    def squeeze(self):
        """Return the newtons with which both hands press toward each other, or pull apart."""
        way, contacts = (self.tool("R") - self.tool("L"))[:3, 3], list(self.contacts())
        left, right = (
            sum(force @ way for name, _, force in contacts if name.startswith(f"link:{side}"))
            for side in ("left", "right")
        )
        return abs(np.median([left, 0.0, -right])) / np.linalg.norm(way)

    def take_tray(self):
        """Grip both handles of the tray in the shipped scene."""
        tray = self.pose("tray")
        handles = {arm: tray @ down((0, y, 0.05)) for arm, y in (("L", 0.19), ("R", -0.19))}
        assert self.travel({arm: moved(at, (0, 0, 0.08)) for arm, at in handles.items()}, 1), (
            self.why
        )
        self.lead(handles, 1.0, 0.2)
        self.lead(handles, 0.1, 1.0, grip=0)

    def shake(self, seed):
        """From now on, have each hand tremble by itself: by 2 mm and 0.5 degrees rms, at 0.2 to 10 Hz."""
        chance, shape = np.random.default_rng(seed), (2, 6, 12)
        hertz, phases = 0.2 * 50 ** chance.random(shape), chance.uniform(0, 2 * np.pi, shape)
        sizes = np.repeat([0.002, np.radians(0.5)], 3) * np.sqrt(2 / shape[2])

        def disturb(fields):
            waves = sizes * np.sin(2 * np.pi * hertz * self.run.now + phases).sum(axis=2)
            poses = [matrix(arm["p"], arm["q"]) for arm in fields["arms"]]
            arms = zip(fields["arms"], poses, waves, strict=False)
            return fields | {"arms": [a | p_and_q(moved(at, by[:3], by[3:])) for a, at, by in arms]}

        self.disturb = disturb

    def carry_tray(self):
        """Lift the tray, carry it 30 cm and turn it 30 degrees with linked hands. Return its pose by then."""
        tray, goal = self.pose("tray"), moved(np.eye(4), (0.58, 0.15, 0.96))
        holds = {arm: np.linalg.inv(tray) @ self.tool(arm) for arm in "LR"}
        for pose, seconds in ((moved(tray, (0, 0, 0.06)), 0.8), (goal, 2.0)):
            self.lead({arm: pose @ hold for arm, hold in holds.items()}, seconds, 0.4, linked=1)
        return goal

    def last_motion(self):
        """Return the seconds from the mark until the torso last moved at over 0.005 rad/s."""
        speeds = np.abs(np.diff(self.torso, axis=0)).max(axis=1) / CYCLE
        return CYCLE * np.flatnonzero(speeds > 0.005).max(initial=0)
