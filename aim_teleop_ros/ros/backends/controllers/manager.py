"""Watches the controller manager, to know whether every controller can take commands."""

import math
import posixpath
import time
from collections.abc import Callable
from typing import Any

from controller_manager_msgs import msg as manager_messages
from controller_manager_msgs.srv import ListControllers
from lifecycle_msgs.msg import State
from rclpy.node import Node

from aim_teleop_ros.control.controllers import checks as controllers
from aim_teleop_ros.control.controllers.checks import Kind, Listed, Settings
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.ros.backends.controllers import speed_scaling
from aim_teleop_ros.ros.backends.controllers.feeds import Feed, Forward, Gripper, Trajectory
from aim_teleop_ros.ros.backends.controllers.service_calls import (
    PATIENCE,
    PolledCall,
    RemoteParameters,
)
from aim_teleop_ros.ros.middleware import spinning

_PERIOD, _LIST_PERIOD, _FLUSH_PERIOD = 0.05, 0.2, 0.02  # s


class ManagerWatch:
    """Polls the manager on the ROS thread.

    The control thread uses `feeds`, `speed_scale`, `torso_problem` and `take_problem`.
    """

    def __init__(self, node: Node, robot: Robot, parameters: Parameters) -> None:
        self._node, self._robot, self._parameters = node, robot, parameters
        self._manager = node.resolve_service_name(parameters.controller_manager)
        self._listing = PolledCall(node, ListControllers, f"{self._manager}/list_controllers")
        self._listed: dict[str, Listed] = {}
        self._listed_at = -math.inf
        self._readers = {
            name: RemoteParameters(node, self._path(name), controllers.is_needed)
            for name in parameters.controller_names
        }
        self._made: dict[tuple[str, Kind], Feed] = {}
        self._scaling = speed_scaling.SpeedScaling(node)
        self._feeds: list[Feed] = []  # empty while there is a problem
        self.speed_scale = 1.0
        self.torso_problem = ""  # why the controllers cannot move the torso, if they cannot
        self._problem, self._untold = "looking for the controllers", ""
        self._warned: set[str] = set()
        if activity := getattr(manager_messages, "ControllerManagerActivity", None):  # from 4.28
            topic = f"{self._manager}/activity"
            node.create_subscription(
                activity, topic, self._on_activity, spinning.any_reliability(20)
            )
        spinning.steady_timer(node, _PERIOD, self._look)
        spinning.steady_timer(node, _FLUSH_PERIOD, self._flush)

    @property
    def feeds(self) -> list[Feed]:
        """A feed for each controller. It is empty during a problem, and until that problem has been taken."""
        return [] if self._untold else self._feeds

    def take_problem(self) -> str:
        """Return why nothing may be commanded. A problem that has already passed is returned once."""
        untold, self._untold = self._untold, ""
        return self._problem or untold

    def _pause(self, problem: str) -> None:
        if self._feeds:
            self._feeds, self._untold = [], problem
            self._forget_parameters()
        self._problem = problem

    def _forget_parameters(self) -> None:
        """Read the controllers' parameters again, since one that comes back may be configured differently."""
        for reader in self._readers.values():
            reader.forget()

    def _on_activity(self, activity: Any) -> None:
        """Pause on a controller switch.

        This topic reports even one that is undone before the next listing.
        """
        active = [c.name for c in activity.controllers if c.state.id == State.PRIMARY_STATE_ACTIVE]
        if off := [name for name in self._readers if name not in active]:
            if self._feeds:
                self._pause(f"controller {off[0]} has been switched off")
            for name in self._listed.keys() & off:
                if self._listed[name].state == "active":
                    self._listed[name] = self._listed[name]._replace(state="inactive")
            self._listing.forget()

    def _flush(self) -> None:
        for feed in self._feeds:
            feed.flush()

    def _look(self) -> None:
        now = time.monotonic()
        if now - self._listed_at >= _LIST_PERIOD:
            self._list(now)
        try:
            self._check(now)
        except TeleopError as error:
            self._pause(str(error))

    def _list(self, now: float) -> None:
        if answer := self._listing.answer(ListControllers.Request(), now):
            listed = {
                c.name: Listed(
                    c.type, c.state, (*c.required_command_interfaces,), (*c.claimed_interfaces,)
                )
                for c in answer.controller
            }
            if listed != self._listed:
                self._forget_parameters()
            self._listed, self._listed_at = listed, now
            self._listing.forget()

    def _check(self, now: float) -> None:
        """Start the feeds if every controller is ready, and otherwise raise `TeleopError`."""
        if not self._listing.client.service_is_ready() or now - self._listed_at > PATIENCE:
            self._forget_parameters()
            raise TeleopError(
                f"{self._manager} does not answer; start it, or name it with controller_manager:="
            )
        feeds = {name: self._feed(name) for name in self._readers}
        for name, feed in feeds.items():
            if not feed.is_heard():
                raise TeleopError(f"waiting for controller {name} to listen")
        if not self._feeds:
            for name, settings in self._read_settings(now).items():
                feeds[name].restart(settings)
        self._read_speed_scale(feeds)
        self._feeds, self._problem = list(feeds.values()), ""

    def _read_settings(self, now: float) -> dict[str, Settings]:
        read = {name: reader.values(now) for name, reader in self._readers.items()}
        settings = {}
        for name, values in read.items():
            if values is None:
                raise TeleopError(f"waiting for the parameters of controller {name}")
            settings[name] = controllers.settings_of(name, self._listed[name], values, self._robot)
        joints = {name: each.joints for name, each in settings.items()}
        warnings = {line for each in settings.values() for line in each.warnings}
        warnings.update(controllers.check_cover(joints, self._robot))
        self.torso_problem = controllers.why_torso_cannot_move(joints, self._robot)
        for line in warnings - self._warned:
            self._node.get_logger().warning(line)
        self._warned |= warnings
        return settings

    def _read_speed_scale(self, feeds: dict[str, Feed]) -> None:
        sources = {}
        for name, listed in self._listed.items():
            if name in feeds and feeds[name].settings.reports_speed_scaling:
                sources[self._path(name)] = speed_scaling.TRAJECTORY_CONTROLLER
            elif listed.state == "active" and listed.type.endswith(speed_scaling.BROADCASTER_TYPE):
                sources[self._path(name)] = speed_scaling.BROADCASTER
        if not (factor := self._scaling.factor(sources)):
            raise TeleopError("the driver's speed scaling is 0; resume the robot's program")
        self.speed_scale = factor

    def _path(self, name: str) -> str:
        return posixpath.join(posixpath.dirname(self._manager), name)

    def _feed(self, name: str) -> Feed:
        kind = controllers.kind_of(name, self._listed, self._manager)
        if (name, kind) not in self._made:
            node, path, seconds = self._node, self._path(name), self._parameters.trajectory_time
            makers: dict[Kind, Callable[[], Feed]] = {
                Kind.FORWARD: lambda: Forward(node, path),
                Kind.TRAJECTORY: lambda: Trajectory(node, path, seconds),
                Kind.GRIPPER: lambda: Gripper(node, path, self._robot, is_parallel=False),
                Kind.PARALLEL_GRIPPER: lambda: Gripper(node, path, self._robot, is_parallel=True),
            }
            self._made[name, kind] = makers[kind]()
        return self._made[name, kind]
