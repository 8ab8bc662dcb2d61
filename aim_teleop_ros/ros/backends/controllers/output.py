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
from aim_teleop_ros.ros.backends.controllers.feeds import Feed
from aim_teleop_ros.ros.backends.controllers.manager import ManagerWatch

_MOVED = 0.005  # rad; the largest step that the first command after an engage may be
_LEAST = 0.01  # of `speed_scale` and of `max_following_error`


class ControllerBackend:
    """A `Backend` that commands the controllers that the converter's parameters name.

    It reads the joints through `topics`, which also goes on publishing each command.
    """

    def __init__(self, node: Node, converter: Converter, topics: Backend) -> None:
        parameters, self._topics = converter.parameters, topics
        self._converter, self._robot = converter, converter.robot
        self._watch = ManagerWatch(node, self._robot, parameters)
        self._gate = ControllerGate(self._robot)
        self._is_seeded = False  # whether the command has started from trusted joint states
        self._drives_torso = False  # as of the last tick
        self._wants_auto = self._was_torso_moved = False
        self._limits: object = None
        self._limited = parameters

    def limit(self, parameters: Parameters) -> Parameters:
        """Return `parameters`, lowered to the driver's speed scaling and path tolerance.

        The speed limits are scaled, and time is not. Scaling time would slow an emergency stop as
        well, and would multiply the lag that the feed-forward makes up for. A torso that
        the controllers cannot move is set to hold.
        """
        parameters = self._topics.limit(parameters)
        settings = [feed.settings for feed in self._watch.feeds]
        tolerances = [each.max_following_error for each in settings]
        if self._drives_torso:
            tolerances += [each.max_torso_following_error for each in settings]
        self._wants_auto = parameters.torso == "auto"
        torso = "hold" if self._watch.torso_problem else parameters.torso
        scale = max(_LEAST, parameters.speed_scale * self._watch.speed_scale)
        error = max(_LEAST, min([parameters.max_following_error, *tolerances]))
        if (limits := (parameters, scale, error, torso)) != self._limits:
            self._limits = limits
            self._limited = msgspec.structs.replace(
                parameters, speed_scale=scale, max_following_error=error, torso=torso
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
            is_ours = self._drives_torso or not self._is_only_for_torso(feed)
            if is_ours and (conflict := feed.conflict(now)):
                return Remark(Reason.COMMAND_CONFLICT, conflict)
            for joint in feed.settings.joints if measured else ():
                if joint not in measured:
                    words = f"the joint states lack {joint}, which a controller has; publish it"
                    return Remark(Reason.CONTROLLER, words)
        if self._is_seeded and not self._gate.is_open:
            # Nothing of ours holds the arms yet, so a teach pendant or a hand may move them.
            for joint, error in self._following_errors():
                if error > _MOVED:
                    return Remark(Reason.COMMAND_CONFLICT, f"something else is moving {joint}")
        return None

    def _is_only_for_torso(self, feed: Feed) -> bool:
        """Return whether other nodes are free to use this controller while the torso is not driven."""
        joints, robot = set(feed.settings.joints), self._robot
        return joints.isdisjoint(robot.commanded_joints) and not joints.isdisjoint(
            robot.torso_joints
        )

    def _following_errors(self) -> list[tuple[str, float]]:
        """Return how far each arm's furthest joint, and each driven torso joint, is from its reference."""
        ik, measured = self._converter.ik, self._converter.measured
        errors = [drive.furthest_joint for drive in ik.drives.values()]
        if self._drives_torso and (reference := ik.reference()):
            errors += [
                (j, abs(reference.joints[j] - measured[j])) for j in self._robot.torso_joints
            ]
        return errors

    def remarks(self) -> list[Remark]:
        remarks, problem = list(self._topics.remarks()), self._watch.torso_problem
        if problem and (self._wants_auto or self._was_torso_moved):
            remarks.append(Remark(Reason.TORSO_NOT_FOLLOWING, problem))
        return remarks

    def write(self, output: TickOutput, now: float) -> None:
        self._send(output, now)
        self._topics.write(output, now)

    def _send(self, output: TickOutput, now: float) -> None:
        ik, measured, feeds = self._converter.ik, self._converter.measured, self._watch.feeds
        robot, doubt = self._robot, ik.supervisor.trust.doubt
        self._is_seeded = ik.seeded and not (doubt or output.state == State.ROBOT_STALE)
        drove_torso, self._drives_torso = self._drives_torso, output.names != robot.commanded_joints
        if doubt or not feeds:
            self._gate.close()
            return
        # A torso that had only some of its joints commanded would leave its planned path.
        names = robot.commanded_joints if self._watch.torso_problem else output.names
        command = dict(zip(names, output.positions or (), strict=False))
        self._was_torso_moved |= self._drives_torso and output.state == State.TRACKING
        self._gate.update(command, measured, output.state, now)
        if all(joint in measured for feed in feeds for joint in feed.settings.joints):
            for feed in feeds:
                if self._drives_torso and not drove_torso and feed.conflict(now):
                    continue  # Another node is using the torso, which the next tick will report.
                if positions := self._gate.positions_for(feed.settings.joints):
                    feed.send(positions)
