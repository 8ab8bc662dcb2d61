"""The built-in simulator's physics, with position drives under gravity. It uses no clock and no ROS."""

import logging
import math
from collections.abc import Mapping

import mujoco
import numpy as np

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.model import TABLE, Scene
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.sim.mujoco.model import LINK, PART, TIMESTEP, build_model

_DIVERGED = 1000.0  # rad/s or m/s
_BAD_VALUES = [int(getattr(mujoco.mjtWarning, f"mjWARN_BADQ{x}")) for x in ("POS", "VEL", "ACC")]
_SUNK = 0.002  # m
_MOVED = 0.0001  # m, or the change of a quaternion's element

# Otherwise MuJoCo writes MUJOCO_LOG.TXT into the user's working directory.
mujoco.set_mju_user_warning(logging.getLogger("aim_teleop").warning)


class Diverged(TeleopError):
    """The simulation has become numerically unstable, so its state is meaningless."""


class World:
    def __init__(self, robot: Robot, scene: Scene | None = None, sags: bool = False) -> None:
        """Simulate `robot` in `scene`, which is by default the robot's own scene.

        Gravity on the robot is compensated, as on a real arm, unless `sags` or the scene turns that
        off.
        """
        self.robot, self.scene = robot, scene or load_scene("", robot)
        self._build(sags, set())
        if mounted := self._overlaps_at_home():
            self._build(sags, mounted)

    def _overlaps_at_home(self) -> set[tuple[str, str]]:
        """Return the links and bodies that overlap at home, and so must not collide.

        An arm may be mounted in the table, and the torso may overlap anything. An arm that is inside
        any other body raises TeleopError.
        """
        mounted, model = set(), self.model
        for contact in self.data.contact:
            names = [model.body(model.geom_bodyid[geom]).name for geom in contact.geom]
            link, other = sorted(names, key=lambda name: not name.startswith(LINK))
            if not link.startswith(LINK):
                continue
            if other == TABLE or not self.robot.arm_moving(link.removeprefix(LINK)):
                mounted.add((link, other))
            elif contact.dist < -_SUNK:
                raise TeleopError(
                    f"{self.scene.name}: at home, {link.removeprefix(LINK)} is inside {other}; "
                    "move that, or change the profile's home"
                )
        return mounted

    def _build(self, sags: bool, apart: set[tuple[str, str]]) -> None:
        robot = self.robot
        try:
            self.model = build_model(robot, self.scene, sags, sorted(apart))
        except ValueError as error:
            cause = " ".join(str(error).split())
            raise TeleopError(f"MuJoCo cannot build {robot.urdf.name}: {cause}") from None
        self.data = mujoco.MjData(self.model)
        self.joint_names = list(robot.home)
        self._qpos = [self.model.joint(name).qposadr[0] for name in self.joint_names]
        self._dofs = [self.model.joint(name).dofadr[0] for name in self.joint_names]
        self._drives = {self.model.actuator(i).name: i for i in range(self.model.nu)}
        self._pinned = robot.torso_joints if self.scene.drives.torso_pinned else ()
        loose = [self.model.body(part.name).id for part in self.scene.parts if part.mass]
        self._loose = np.array(loose, int)
        self._part_ids = {name: self.model.body(name).id for name in self.scene.part_names}
        self.reset()

    def reset(self, seed: int = 0, start: Mapping[str, float] | None = None) -> None:
        """Set the time to 0, and the parts to the layout for `seed`.

        The robot's joints are at home, apart from those that `start` gives.
        """
        poses, joints = dict(layout(self.scene, seed)), self.robot.home | dict(start or {})
        for name in [name for name in poses if not self.scene.bodies[name].mass]:
            self.model.body(name).pos, self.model.body(name).quat = poses.pop(name)
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[self._qpos] = list(joints.values())
        self.data.ctrl[:] = [joints[name] for name in self._drives]
        for name, pose in poses.items():
            joint = self.scene.joints.get(name)
            self.data.joint(PART + name).qpos = joint.start if joint else pose.p + pose.wxyz
        mujoco.mj_forward(self.model, self.data)
        self._owed = 0.0
        self._slept_at = np.full((len(self._loose), 7), np.inf)

    def command(self, positions: Mapping[str, float]) -> None:
        """Set the drives' targets, which hold until the next command.

        As in Isaac Sim's bridge, one unknown name refuses the whole command. A pinned torso ignores
        its part of a command.
        """
        for name, position in positions.items():
            if name not in self.robot.home:
                raise TeleopError(
                    f"refused a command that names {name}, which {self.robot.urdf.name} lacks"
                )
            if not math.isfinite(position):
                raise TeleopError(f"refused a command in which {name} is {position}")
        for name, position in positions.items():
            if name in self._drives and name not in self._pinned:
                self.data.ctrl[self._drives[name]] = position

    def step(self, seconds: float) -> None:
        """Advance by `seconds`. If this raises `Diverged`, call `reset` before stepping again."""
        steps, self._owed = divmod(self._owed + seconds + 1e-12, TIMESTEP)
        if steps:
            mujoco.mj_step(self.model, self.data, int(steps))
            self._wake_unproven_sleepers()
        speeds = np.abs(self.data.qvel[self._dofs])
        # After a huge or NaN value, MuJoCo silently restarts with every joint at 0.
        if speeds.max() > _DIVERGED or self.data.warning.number[_BAD_VALUES].any():
            raise Diverged(
                f"the simulation has diverged, most at {self.joint_names[speeds.argmax()]}; check "
                "the URDF's masses, inertias and mimic joints, and the parts' masses"
            )

    def _wake_unproven_sleepers(self) -> None:
        """Wake each part once wherever it falls asleep, so that gravity tests its support.

        A part that was held still can fall asleep as the fingers leave it, and would hang in the air.
        """
        positions = np.hstack([self.data.xpos[self._loose], self.data.xquat[self._loose]])
        has_moved = np.abs(positions - self._slept_at).max(axis=1) > _MOVED
        if (unproven := has_moved & (self.data.body_awake[self._loose] == 0)).any():
            self._slept_at[unproven] = positions[unproven]
            # MuJoCo wakes a body whose velocity has any bit set, even the sign of a zero.
            self.data.qvel[self.model.body_dofadr[self._loose[unproven]]] = -0.0

    def is_robot_touching(self) -> bool:
        """Return whether any link of the robot touches a body of the scene."""
        bodies = self.model.geom_bodyid[self.data.contact.geom].ravel()
        return any(self.model.body(each).name.startswith(LINK) for each in bodies)

    @property
    def time(self) -> float:
        return float(self.data.time)

    def positions(self) -> dict[str, float]:
        return dict(zip(self.joint_names, self.data.qpos[self._qpos].tolist(), strict=True))

    def velocities(self) -> list[float]:
        return self.data.qvel[self._dofs].tolist()

    def efforts(self) -> list[float]:
        return self.data.qfrc_actuator[self._dofs].tolist()

    def parts(self) -> SceneState:
        """Return the parts' current poses in the world frame."""
        names, ids = self._part_ids.keys(), [*self._part_ids.values()]
        rows = zip(names, self.data.xpos[ids].tolist(), self.data.xquat[ids].tolist(), strict=True)
        return SceneState({name: Pose(tuple(p), tuple(wxyz)) for name, p, wxyz in rows})
