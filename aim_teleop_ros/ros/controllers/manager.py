"""Watching the controller manager, so that commands flow only while every controller takes them."""

import math
import posixpath
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from controller_manager_msgs import msg as manager_messages
from controller_manager_msgs.srv import ListControllers
from lifecycle_msgs.msg import State
from rcl_interfaces.srv import GetParameters
from rclpy.client import Client
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from aim_teleop_ros.control import controllers
from aim_teleop_ros.control.controllers import FROM_DESIRED, Kind, Listed
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.ros.common import spinning
from aim_teleop_ros.ros.controllers.feeds import Feed, Forward, Gripper, Trajectory

_PERIOD, _LIST_PERIOD = 0.05, 0.2  # s
_PATIENCE = 2.0  # s for an answer


class _Question:
    """One call of a service, which is made again if its answer is lost."""

    def __init__(self, client: Client, request: Any) -> None:
        self._client, self._request = client, request
        self._future: Any = None
        self._asked = -math.inf

    def answer(self, now: float) -> Any:
        """None until it has come."""
        if self._future and self._future.done():
            return self._future.result()
        if now - self._asked > _PATIENCE and self._client.service_is_ready():
            self.drop()
            self._future, self._asked = self._client.call_async(self._request), now
        return None

    def drop(self) -> None:
        if self._future and not self._future.done():
            self._client.remove_pending_request(self._future)


class Controllers:
    """`problem` and `send` are for the control thread. All else happens on the ROS thread."""

    def __init__(self, node: Node, robot: Robot, parameters: Parameters) -> None:
        self._node, self._robot, self._parameters = node, robot, parameters
        self._manager = node.resolve_service_name(parameters.controller_manager)
        self._lister = node.create_client(ListControllers, f"{self._manager}/list_controllers")
        self._listing = _Question(self._lister, ListControllers.Request())
        self._listed: dict[str, Listed] = {}
        self._listed_at = -math.inf
        self._clients: dict[str, Client] = {}
        self._questions: dict[tuple[str, ...], _Question] = {}  # by controller and parameters
        self._made: dict[tuple[str, Kind], Feed] = {}
        self._feeds: list[Feed] = []  # empty while there is a problem
        self._held: dict[str, float] = {}  # the controllers' joints that we do not command
        self._problem, self._untold = "looking for the controllers", ""
        self._warned: set[str] = set()
        if activity := getattr(manager_messages, "ControllerManagerActivity", None):  # from 4.28
            topic = f"{self._manager}/activity"
            node.create_subscription(
                activity, topic, self._on_activity, spinning.any_reliability(20)
            )
        spinning.steady_timer(node, _PERIOD, self._look)

    def problem(self, measured: Mapping[str, float]) -> str:
        """Why nothing may be commanded. One that has come and gone is still told, once."""
        untold, self._untold = self._untold, ""
        joints = (joint for feed in self._feeds for joint in feed.joints)
        if measured and (joint := next((j for j in joints if j not in measured), "")):
            return f"the joint states lack {joint}, which a controller has; publish it"
        return self._problem or untold

    def send(self, command: Mapping[str, float], measured: Mapping[str, float]) -> None:
        feeds, held = self._feeds, self._held
        if self._untold:
            return
        for joint in (joint for feed in feeds for joint in feed.joints if joint not in command):
            if joint not in measured:
                return
            held.setdefault(joint, measured[joint])
        positions = {**held, **command}
        for feed in feeds:
            feed.send(positions)

    def _pause(self, problem: str) -> None:
        if self._feeds:
            self._feeds, self._untold = [], problem
            self._forget_answers()
        self._problem = problem

    def _forget_answers(self) -> None:
        """A controller that comes back may have been given other joints."""
        while self._questions:
            self._questions.popitem()[1].drop()

    def _list_afresh(self) -> None:
        self._listing.drop()
        self._listing = _Question(self._lister, ListControllers.Request())

    def _on_activity(self, activity: Any) -> None:
        """It tells at once of a switch, which may be over before the next listing."""
        active = [c.name for c in activity.controllers if c.state.id == State.PRIMARY_STATE_ACTIVE]
        if off := [name for name in self._parameters.controller_names if name not in active]:
            if self._feeds:
                self._pause(f"controller {off[0]} has been switched off")
            for name in self._listed.keys() & off:
                if self._listed[name].state == "active":
                    self._listed[name] = self._listed[name]._replace(state="inactive")
            self._list_afresh()

    def _look(self) -> None:
        now = time.monotonic()
        if now - self._listed_at >= _LIST_PERIOD and (answer := self._listing.answer(now)):
            listed = {each.name: Listed(each.type, each.state) for each in answer.controller}
            if listed != self._listed:
                self._forget_answers()
            self._listed, self._listed_at = listed, now
            self._list_afresh()
        try:
            self._check(now)
        except TeleopError as error:
            self._pause(str(error))
        for feed in self._feeds:
            feed.flush()

    def _check(self, now: float) -> None:
        """Raises `TeleopError` unless all is ready, and then has the feeds start."""
        if not self._lister.service_is_ready() or now - self._listed_at > _PATIENCE:
            raise TeleopError(
                f"{self._manager} does not answer; start it, or name it with controller_manager:="
            )
        names = self._parameters.controller_names
        kinds = {name: controllers.kind_of(name, self._listed) for name in names}
        feeds = {name: self._feed(name, kind) for name, kind in kinds.items()}
        for name, feed in feeds.items():
            if not feed.is_heard():
                raise TeleopError(f"waiting for controller {name} to listen")
        if self._feeds:
            return
        read = {
            n: self._read(n, controllers.parameters_to_read(self._listed[n]), now) for n in names
        }
        advice = {
            n: self._read(n, [FROM_DESIRED], now) for n in names if kinds[n] == Kind.TRAJECTORY
        }
        if silent := [name for name, values in (*read.items(), *advice.items()) if values is None]:
            raise TeleopError(f"waiting for the parameters of controller {silent[0]}")
        joints = {n: controllers.joints_of(n, read[n] or {}, self._robot) for n in names}
        controllers.check_cover(joints, self._robot)
        self._advise(joints, [n for n, values in advice.items() if values == {FROM_DESIRED: False}])
        for name, feed in feeds.items():
            self._restart(feed, joints[name])
        self._held, self._feeds, self._problem = {}, list(feeds.values()), ""

    def _path(self, name: str) -> str:
        return posixpath.join(posixpath.dirname(self._manager), name)

    def _feed(self, name: str, kind: Kind) -> Feed:
        if (name, kind) not in self._made:
            node, path, seconds = self._node, self._path(name), self._parameters.trajectory_time
            makers: dict[Kind, Callable[[], Feed]] = {
                Kind.FORWARD: lambda: Forward(node, path),
                Kind.TRAJECTORY: lambda: Trajectory(node, path, seconds),
                Kind.GRIPPER: lambda: Gripper(node, path, is_parallel=False),
                Kind.PARALLEL_GRIPPER: lambda: Gripper(node, path, is_parallel=True),
            }
            self._made[name, kind] = makers[kind]()
        return self._made[name, kind]

    def _read(self, name: str, parameters: list[str], now: float) -> dict[str, Any] | None:
        """None until that controller has answered."""
        if name not in self._clients:
            service = f"{self._path(name)}/get_parameters"
            self._clients[name] = self._node.create_client(GetParameters, service)
        question = _Question(self._clients[name], GetParameters.Request(names=parameters))
        answer = self._questions.setdefault((name, *parameters), question).answer(now)
        if answer is None:
            return None
        return dict(zip(parameters, map(parameter_value_to_python, answer.values), strict=False))

    def _restart(self, feed: Feed, joints: Sequence[str]) -> None:
        feed.restart(joints)
        for gripper in (arm.gripper for arm in self._robot.arms.values()):
            if isinstance(feed, Gripper) and gripper and joints[0] in gripper.joints:
                effort = self._robot.urdf.joints[joints[0]].effort
                feed.stroke = abs(gripper.open - gripper.closed)
                feed.effort = effort if math.isfinite(effort) else 0.0

    def _advise(self, joints: Mapping[str, Sequence[str]], from_measured: Sequence[str]) -> None:
        covered = {joint for each in joints.values() for joint in each}
        lines = [
            f"controller {name} starts each command from the measured joints, so the arm will lag "
            f"and judder; set its {FROM_DESIRED} to true"
            for name in from_measured
        ] + [
            f"no controller has {arm.gripper.joints[0]}, so that gripper will not move"
            for arm in self._robot.arms.values()
            if arm.gripper and covered.isdisjoint(arm.gripper.joints)
        ]
        for line in set(lines) - self._warned:
            self._node.get_logger().warning(line)
        self._warned |= set(lines)
