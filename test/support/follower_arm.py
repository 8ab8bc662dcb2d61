"""An SO-101 follower: the servos of `ServoBus`, driving the arm in MuJoCo.

A servo's drive is proportional to its error, in whole ticks, beyond its backlash. So the arm sags, and it
falls without torque. Where the servos' behaviour is unconfirmed, this takes the more dangerous case: the
goal at power-on is far away, and writing a goal turns torque on.
"""

import math
import time

import mujoco
import numpy as np

from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.sim.mujoco.world import World
from support.servo_bus import NAMES, ServoBus, with_sign

# They differ from the leader's, and are not centred on 2047.
RANGES = ((709, 3436), (842, 3218), (871, 3089), (935, 3251), (0, 4095), (2031, 3476))
OFFSETS = (1415, -988, 1203, 64, -1777, 1302)
FOLDED = (0.1, -1.75, 1.68, 0.9, 0.0, 0.0)  # rad: how an arm is left, resting on its stops
UPRIGHT = (0.0, -0.5, 0.4, 1.0, 0.0, 1.2)
# As in the maker's MuJoCo model of the 12 V servo: N m for each volt, N m s/rad, N m and kg m^2.
STALL, DAMPING, FRICTION, ARMATURE = 2.94 / 12, 0.6, 0.052, 0.028
DRIVE = 0.3  # share of the stall torque for a radian of error, for each unit of P; fits give 0.17 to 0.38
BACKLASH = 5  # ticks on each side, which is about a degree in all
STEP = 0.002  # s
JUMP, NEAR = 80, 25  # ticks: the most that a goal may step, unless it lands this near the joint
OVERLOAD, OVERHEAT, VOLTAGE = 32, 4, 1


class FollowerArm(ServoBus):
    """With a `path` it runs in real time. Otherwise the test calls `advance`.

    While `is_supported`, a hand holds each limp joint still. It lets go once the servos have taken over.
    """

    def __init__(
        self, path=None, scene="none", start=UPRIGHT, volts=12.0, drive=DRIVE, ranges=RANGES
    ):
        super().__init__(path, ranges, OFFSETS)
        robot = load_robot("so101")
        self.world = world = World(robot, load_scene(scene, robot), sags=True)
        self._scales = np.array([self.scale(n) for n in range(6)])
        self._drive, model = drive, world.model
        self._joints = [model.joint(name).id for name in NAMES]
        self._dofs, self._qpos = model.jnt_dofadr[self._joints], model.jnt_qposadr[self._joints]
        self._motors = [model.actuator(name).id for name in NAMES]
        for n, joint in enumerate(self._joints):
            if NAMES[n] != "wrist_roll":  # The stops are where the calibration found them.
                model.jnt_range[joint] = (np.array(ranges[n]) - self._scales[n, 0]) / self._scales[
                    n, 1
                ]
        damping = DAMPING if volts > 9 else 0.35  # The 7.4 V servo is faster for its voltage.
        model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        model.jnt_limited[model.joint("wrist_roll").id] = 0
        model.dof_armature[self._dofs], model.dof_damping[self._dofs] = ARMATURE, damping
        model.dof_solimp[self._dofs, :2] = 0.9999  # Otherwise a joint creeps against its friction.
        model.actuator_gainprm[self._motors, 0], model.actuator_biasprm[self._motors] = 1.0, 0.0
        world.reset(0, dict(zip(NAMES, start, strict=True)))
        for servo in self.servos.values():
            servo["p"], servo["voltage"] = 16, round(10 * volts)
        gripper = self.servos["gripper"]  # as lerobot-calibrate leaves a follower
        gripper["max_torque"], gripper["protection_current"], gripper["overload_torque"] = (
            500,
            250,
            25,
        )
        self.is_supported, self.push = True, np.zeros(6)  # N m from outside
        self.goal_log = []  # the time, joint and ticks of each change of a goal
        self._targets, self._loads, self._strained = [0.0] * 6, [0.0] * 6, [0.0] * 6
        self._owed, self._ran = 0.0, None
        self.switch_on()

    def switch_off(self, names=NAMES):
        for name in names:
            self.servos[name].answers, self.servos[name]["torque_enable"] = False, 0

    def switch_on(self, names=NAMES):
        self.sense()
        for name in names:
            servo = self.servos[name]
            servo["goal"] = (servo["position"] + 1500) % 4096
            servo["torque_limit"], servo.answers = servo["max_torque"], True
            servo["torque_enable"] = servo["goal_speed"] = servo["acceleration"] = servo[
                "status"
            ] = 0

    @property
    def angles(self):
        """Where the joints really are."""
        return self.world.data.qpos[self._qpos].copy()

    @property
    def torques(self):
        return self.world.data.ctrl[self._motors].copy()

    @property
    def has_torque(self):
        return [bool(each["torque_enable"]) for each in self.servos.values()]

    def force_on(self, body):
        """The newtons with which the robot presses on a body of the scene, summed as a vector."""
        model, data, total, force = self.world.model, self.world.data, np.zeros(3), np.zeros(6)
        for n, contact in enumerate(data.contact):
            names = [model.body(model.geom_bodyid[geom]).name for geom in contact.geom]
            if body in names and any(name.startswith("link:") for name in names):
                mujoco.mj_contactForce(model, data, n, force)
                total += contact.frame.reshape(3, 3).T @ force[:3] * (1 if names[0] == body else -1)
        return float(np.linalg.norm(total))

    def _encoders(self):
        return np.rint(self._scales[:, 0] + self.angles * self._scales[:, 1]).astype(int) % 4096

    def sense(self):
        speeds = self.world.data.qvel[self._dofs] * self._scales[:, 1]
        self.ticks = self._encoders().tolist()
        for n, servo in enumerate(self.servos.values()):
            servo["position"], servo["load"] = (
                self.ticks[n],
                with_sign(round(1000 * self._loads[n]), 10),
            )
            servo["speed"] = with_sign(50 * round(speeds[n] / 50), 15)

    def take(self, name, address, data):
        servo, end = self.servos[name], address + len(data)
        if address < 40 or end > 50 or (address == 40 and data[0] > 1):
            self.faults.append(
                f"a write that may spoil {name}'s calibration, at {address}: {data.hex(' ')}"
            )
            return
        was_on, before = servo["torque_enable"] and not servo["status"] & OVERLOAD, servo["goal"]
        servo.memory[address:end] = data
        if has_goal := address < 44 and end > 42:
            servo["torque_enable"], servo["status"] = 1, servo["status"] & ~OVERLOAD
        goal, position = servo["goal"], servo["position"]
        if servo["torque_limit"] > 1000 or servo["goal_time"]:
            self.faults.append(f"{name} was given {data.hex(' ')} at {address}")
        if has_goal and not servo["range_min"] <= goal <= servo["range_max"]:
            self.faults.append(f"{name}'s goal {goal} is outside its range")
        falls_back = min(before, position) <= goal <= max(before, position)
        is_new = not was_on or (abs(goal - before) > JUMP and not falls_back)
        if servo["torque_enable"] and not servo["status"] & OVERLOAD and is_new:
            self._targets[NAMES.index(name)] = position
            if abs(goal - position) > NEAR:
                self.faults.append(
                    f"{name} jumps from {position} to {goal}, after the goal {before}"
                )
        if was_on and falls_back and abs(goal - before) > JUMP:
            self._targets[NAMES.index(name)] = goal
        if goal != before:
            self.goal_log.append((self.world.time, name, goal))

    def advance(self, seconds):
        steps, self._owed = divmod(self._owed + seconds + 1e-9, STEP)
        self.is_supported &= not all(self.has_torque)
        is_held = np.logical_not(self.has_torque) * self.is_supported
        self.world.model.dof_frictionloss[self._dofs] = FRICTION + 10.0 * is_held
        self.world.data.qfrc_applied[self._dofs] = self.push
        drives = [self._protect(n, each, seconds) for n, each in enumerate(self.servos.values())]
        for _ in range(int(steps)):
            for n, position in enumerate(self._encoders().tolist()):
                goal, reach, gain, most, _ = drives[n]
                self._targets[n] += min(reach, max(-reach, goal - self._targets[n]))
                error = self._targets[n] - position
                error -= min(BACKLASH, max(-BACKLASH, error))
                self._loads[n] = min(most, max(-most, gain * error))
            torques = [load * each[-1] for load, each in zip(self._loads, drives, strict=True)]
            self.world.data.ctrl[self._motors] = torques
            mujoco.mj_step(self.world.model, self.world.data)

    def _protect(self, n, servo, seconds):
        """Apply the servo's own protections. Return its goal, step, gain, limit and stall torque."""
        is_hot = servo["temperature"] > servo["max_temperature"]
        is_misfed = not servo["min_voltage"] <= servo["voltage"] <= servo["max_voltage"]
        is_strained = 100 * abs(self._loads[n]) > servo["overload_torque"]
        self._strained[n] = (self._strained[n] + seconds) * is_strained
        has_tripped = (
            servo["status"] & OVERLOAD or self._strained[n] > servo["protection_time"] / 100
        )
        servo["status"] = OVERLOAD * bool(has_tripped) | OVERHEAT * is_hot | VOLTAGE * is_misfed
        servo["torque_enable"] *= not is_hot
        most = servo["protective_torque"] / 100 if has_tripped else servo["torque_limit"] / 1000
        gain, reach = (
            self._drive * servo["p"] * math.tau / 4096,
            STEP * (servo["goal_speed"] or math.inf),
        )
        return (
            servo["goal"],
            reach,
            gain,
            most * servo["torque_enable"],
            STALL * servo["voltage"] / 10,
        )

    def cycle(self):
        super().cycle(0.004)
        now = time.monotonic()
        self.advance(min(0.1, now - (self._ran or now)))
        self._ran = now
