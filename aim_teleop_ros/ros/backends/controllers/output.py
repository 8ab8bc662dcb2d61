"""The back end of a robot that ros2_control drives."""

import msgspec
from rclpy.node import Node

from aim_teleop_ros.control.backend import Backend
from aim_teleop_ros.control.controllers.gate import ControllerGate
from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.tick.inputs import TickContext
from aim_teleop_ros.control.tick.outputs import TickOutput
from aim_teleop_ros.link.terms import Reason, Remark, State
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.ros.backends.controllers.manager import ManagerWatch

_MOVED = 0.005  # rad; the largest step that the first command after an engage may be
_LEAST = 0.01  # of `speed_scale` and of `max_following_error`


class ControllerBackend:
    """A `Backend` that commands the controllers that the converter's parameters name.

    It reads the joints through `topics`, which also goes on publishing each command.
    """

    def __init__(self, node: Node, converter: Converter, topics: Backend) -> None:
        parameters, self._topics, self.remarks = converter.parameters, topics, topics.remarks
        self._converter, self._robot = converter, converter.robot
        self._watch = ManagerWatch(node, self._robot, parameters)
        self._gate = ControllerGate(self._robot)
        self._is_seeded = False  # whether the command has started from trusted joint states
        self._limits: object = None
        self._limited = parameters

    def limit(self, parameters: Parameters) -> Parameters:
        """Return `parameters`, lowered to the driver's speed scaling and path tolerance.

        The speed limits are scaled, and time is not. Scaling time would slow an emergency stop as
        well, and would multiply the lag that the feed-forward makes up for.
        """
        parameters = self._topics.limit(parameters)
        tolerances = [feed.settings.max_following_error for feed in self._watch.feeds]
        scale = max(_LEAST, parameters.speed_scale * self._watch.speed_scale)
        error = max(_LEAST, min([parameters.max_following_error, *tolerances]))
        if (limits := (parameters, scale, error)) != self._limits:
            self._limits = limits
            self._limited = msgspec.structs.replace(
                parameters, speed_scale=scale, max_following_error=error
            )
        return self._limited

    def read(self, now: float) -> TickContext:
        # A controller that is off leaves the robot to other nodes, so it counts as a conflict too.
        conflict, context = self._conflict(now), self._topics.read(now)
        return msgspec.structs.replace(context, conflict=conflict) if conflict else context

    def _conflict(self, now: float) -> Remark | None:
        """Return why the controllers must not be commanded in this tick, if they must not."""
        if problem := self._watch.take_problem():
            return Remark(Reason.CONTROLLER, problem)
        measured = self._converter.measured
        for feed in self._watch.feeds:
            if conflict := feed.conflict(now):
                return Remark(Reason.COMMAND_CONFLICT, conflict)
            for joint in feed.settings.joints if measured else ():
                if joint not in measured:
                    words = f"the joint states lack {joint}, which a controller has; publish it"
                    return Remark(Reason.CONTROLLER, words)
        if self._is_seeded and not self._gate.is_open:
            # Nothing of ours holds the arms yet, so a teach pendant or a hand may move them.
            for drive in self._converter.ik.drives.values():
                joint, error = drive.furthest_joint
                if error > _MOVED:
                    return Remark(Reason.COMMAND_CONFLICT, f"something else is moving {joint}")
        return None

    def write(self, output: TickOutput, now: float) -> None:
        self._send(output, now)
        self._topics.write(output, now)

    def _send(self, output: TickOutput, now: float) -> None:
        ik, measured, feeds = self._converter.ik, self._converter.measured, self._watch.feeds
        doubt = ik.supervisor.trust.doubt
        self._is_seeded = ik.seeded and not (doubt or output.state == State.ROBOT_STALE)
        if doubt or not feeds:
            self._gate.close()
            return
        command = dict(zip(self._robot.commanded_joints, output.positions or (), strict=False))
        self._gate.update(command, measured, output.state, now)
        if all(joint in measured for feed in feeds for joint in feed.settings.joints):
            for feed in feeds:
                if positions := self._gate.positions_for(feed.settings.joints):
                    feed.send(positions)
