"""The built-in simulator's physics: position drives under gravity. It knows no clock and no ROS."""

import math
from collections.abc import Mapping

import mujoco

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.sim import gearbox
from aim_teleop_ros.sim.mujoco.model import TIMESTEP, model_xml


class World:
    def __init__(self, robot: Robot, sags: bool = False) -> None:
        """Unless it `sags`, gravity on the robot is cancelled, as a real arm's controller does."""
        self.robot = robot
        try:
            self.model = mujoco.MjModel.from_xml_string(model_xml(robot, sags))
        except ValueError as error:
            raise TeleopError(
                f"MuJoCo cannot build {robot.urdf.name}: {' '.join(str(error).split())}"
            ) from None
        self.data = mujoco.MjData(self.model)
        self.joint_names = list(robot.home)
        self._qpos = [self.model.joint(name).qposadr[0] for name in self.joint_names]
        self._dofs = [self.model.joint(name).dofadr[0] for name in self.joint_names]
        self._drives = {self.model.actuator(i).name: i for i in range(self.model.nu)}
        self._owed = 0.0
        self.reset()

    def reset(self, seed: int = 0) -> None:
        """Time goes back to 0, the robot home, and the parts to the layout for `seed`."""
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[self._qpos] = list(self.robot.home.values())
        self.command(self.robot.home)
        for name, pose in gearbox.layout(seed).items() if self.robot.has_gearbox else ():
            if name == gearbox.CARRIER:
                self.data.mocap_pos[0], self.data.mocap_quat[0] = pose
            else:
                self.data.joint(name).qpos = pose.p + pose.wxyz
        mujoco.mj_forward(self.model, self.data)

    def command(self, positions: Mapping[str, float]) -> None:
        """Set drives' targets, which are then held for ever.

        As in Isaac Sim's bridge, one unknown name refuses the whole command.
        """
        for name, position in positions.items():
            if name not in self.robot.home:
                raise TeleopError(
                    f"refused a command that names {name}, which {self.robot.urdf.name} lacks"
                )
            if not math.isfinite(position):
                raise TeleopError(f"refused a command in which {name} is {position}")
        for name, position in positions.items():
            if name in self._drives:
                self.data.ctrl[self._drives[name]] = position

    def step(self, seconds: float) -> None:
        steps, self._owed = divmod(self._owed + seconds + 1e-12, TIMESTEP)
        if steps:
            mujoco.mj_step(self.model, self.data, int(steps))

    @property
    def time(self) -> float:
        return float(self.data.time)

    def positions(self) -> dict[str, float]:
        return dict(zip(self.joint_names, self.data.qpos[self._qpos].tolist(), strict=True))

    def velocities(self) -> list[float]:
        return self.data.qvel[self._dofs].tolist()

    def efforts(self) -> list[float]:
        return self.data.qfrc_actuator[self._dofs].tolist()

    def parts(self) -> dict[str, Pose]:
        """`world_from_part` for the carrier and the gears."""
        bodies = map(self.data.body, gearbox.PARTS if self.robot.has_gearbox else ())
        return {
            body.name: Pose(tuple(body.xpos.tolist()), tuple(body.xquat.tolist()))
            for body in bodies
        }
