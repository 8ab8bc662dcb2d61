"""The `ee_targets_ingress` node: UDP in, `/teleop/targets` out."""

import time
from collections import deque
from functools import partial

from msgspec.structs import replace
from rclpy.node import Node
from std_msgs.msg import UInt32
from std_srvs.srv import Trigger

from aim_teleop.msg import EeTargets, Task
from aim_teleop_ros.control.reporting.status import Status, in_words
from aim_teleop_ros.control.reporting.view import View
from aim_teleop_ros.control.streams import Streams
from aim_teleop_ros.control.tick.messages import targets_from_message
from aim_teleop_ros.link import Receiver, Targets
from aim_teleop_ros.link.checklist import Item, paged
from aim_teleop_ros.link.commands import Job
from aim_teleop_ros.link.ports import Ports
from aim_teleop_ros.link.replayed import REPLAY_ENDED, ReplayedSender
from aim_teleop_ros.link.requests import SceneReset
from aim_teleop_ros.link.terms import Failure, State
from aim_teleop_ros.parameters import INGRESS, Parameters
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.ros.conversions import targets_message
from aim_teleop_ros.ros.middleware import diagnostics, spinning
from aim_teleop_ros.ros.middleware.claim import Claim, why_giving_way
from aim_teleop_ros.ros.middleware.lazy_publisher import LazyPublisher
from aim_teleop_ros.ros.middleware.parameter_server import ParameterServer
from aim_teleop_ros.ros.scene.resetter import RESETS_TOPIC, SceneResetter
from aim_teleop_ros.ros.stages.command_streams import CommandStreams
from aim_teleop_ros.ros.stages.control_loop import ControlLoop
from aim_teleop_ros.ros.stages.episode_topics import EpisodeClient
from aim_teleop_ros.ros.stages.remote_robot import RemoteRobot
from aim_teleop_ros.ros.stages.stage_topics import StagePublisher

_HANDOVER = 1.0  # s


def _counted_since(start: Targets, targets: Targets) -> Targets:
    """Subtract the edge counts of `start`, so that an edge that was withheld cannot act late."""
    edges = ("reset_count", "engage_count", "clutch_count", "estop_count", "clear_count")
    return replace(targets, **{n: getattr(targets, n) - getattr(start, n) for n in edges})


class Ingress:
    def __init__(self, node: Node, parameters: Parameters, view: View, loop: ControlLoop) -> None:
        self._node, self._loop = node, loop
        self._prefix = spinning.frame_prefix(node)
        self._accepted: deque[Targets] = deque(maxlen=256)
        self._publisher = LazyPublisher(node, EeTargets, "teleop/targets", 100)
        self._to_filter = StagePublisher(node, "teleop/targets", 100)
        self._diagnostics = diagnostics.Diagnostics(node, f"udp:{parameters.port}")
        self._refused = 0
        self._view = view
        self.claim, self._stops = Claim(node, "teleop/_ingress_claim"), 0
        self._withheld: Targets | None = None  # the last that came while it gave way
        self._all_stacks = node.create_client(Trigger, "teleop/estop")
        log = node.get_logger()
        self.receiver = Receiver(view, parameters, lambda text: log.warning(text), self._on_targets)
        self._seed = 0
        self._resetter = SceneResetter(node, lambda: self._seed, lambda: view.supervision.state)
        self.receiver.scene_resets.start = self._reset_scene
        self.receiver.episode_commands.start = EpisodeClient(node, view).start
        node.create_subscription(Task, "sim/task", self._on_task, spinning.LATCHED)
        node.create_subscription(UInt32, RESETS_TOPIC, self._on_scene_reset, 10)
        loop.watch(Ports(parameters, self.receiver, lambda text: log.warning(text)))
        self._streams = CommandStreams(node, Streams(self.receiver, view, parameters.timeout), loop)
        self._replayed, self._player = ReplayedSender(self.receiver), None
        if parameters.replay:
            self._player = node.create_subscription(
                EeTargets,
                "teleop/targets_in",
                lambda message: loop.post(lambda: self._replay(message)),
                spinning.any_reliability(100),
            )
        spinning.steady_timer(node, diagnostics.PERIOD, self._report)
        signed = ", signed" if parameters.key_file else ""
        log.info(f"listening for ee_targets on udp://{parameters.bind}:{parameters.port}{signed}")

    def latest(self, now: float) -> Targets | None:
        """Advance the command streams, and return the targets for this tick."""
        self._streams.step(now)
        return self.receiver.latest(now)

    def _on_targets(self, targets: Targets) -> None:
        self._accepted.append(targets)
        self._loop.trigger()

    def _reset_scene(self, job: Job[SceneReset]) -> None:
        if earlier := self.claim.earlier(time.monotonic()):
            job.fail(Failure.NOT_SERVED, why_giving_way(earlier).text)
        else:
            self._resetter.start(job)

    def _on_task(self, task: Task) -> None:
        goals = [Item(each.name, each.met, each.message, each.advice) for each in task.goals]
        self._seed, self._view.checklist = task.seed, paged(goals, task.score)

    def _on_scene_reset(self, seed: UInt32) -> None:
        self._seed = seed.data
        self._view.scene_resets += 1

    def publish(self, now: float) -> None:
        """Publish the targets that were accepted since the last call.

        While an earlier stack controls the robot, the topic belongs to it, and only stops are passed
        on.
        """
        while self._accepted:
            targets = self._accepted.popleft()
            stops, self._stops = self._stops, targets.estop_count
            # The other stages may take over a moment later than this one, and must miss no stop.
            if stops != self._stops and self.claim.earlier(now - _HANDOVER):
                self._all_stacks.call_async(Trigger.Request())
            if self.claim.earlier(now):
                self._withheld = targets
                continue
            if self._withheld:
                targets = _counted_since(self._withheld, targets)
            self._offer(targets, now)

    def _offer(self, targets: Targets, now: float) -> None:
        self._to_filter.offer_targets(now, lambda: targets)
        self._publisher.offer(now, partial(self._message, targets, now))

    def _message(self, targets: Targets, now: float) -> EeTargets:
        return targets_message(targets, now, self._node.get_clock().now().to_msg(), self._prefix)

    def _replay(self, message: EeTargets) -> None:
        """Convert recorded targets back into packets, so that every rule for packets applies to them."""
        now = time.monotonic()
        targets = targets_from_message(message, now, self._prefix)
        had_ended = self._replayed.ended
        self._replayed.play(targets, now, self._view.is_stopped)
        if self._replayed.ended and not had_ended:
            self._node.get_logger().warning(f"the replay has ended: {self._replayed.ended}")

    def _report(self) -> None:
        if self._player and not self._player.get_publisher_count():
            self._loop.post(self._replayed.restart)
        refusals, link = self.receiver.refusals(), self.receiver.quality(time.monotonic())
        before, self._refused = self._refused, sum(refusals.values())
        values: dict[str, object] = {
            "packet_rate_hz": link.rate,
            "loss_percent": 100.0 * link.loss,
            "jitter_ms": None if link.jitter is None else 1e3 * link.jitter,
            "added_delay_ms": None if link.added_delay is None else 1e3 * link.added_delay,
            "refused": self._refused,
            REPLAY_ENDED: self._replayed.ended or None,
            "last_refusal": self.receiver.last_refusal or None,
            **{f"refused.{reason}": count for reason, count in refusals.items()},
        }
        if last := self.receiver.last_refused:
            parts = {"sender": last[0], "reason": last[1].reason, "detail": last[1].detail}
            values |= {f"last_refusal.{key}": value for key, value in parts.items()}
        if self._refused > before:
            level, message = diagnostics.WARN, f"refused {self.receiver.last_refusal}"
        else:
            level, message = diagnostics.OK, "receiving" if link.rate else "listening"
        self._diagnostics.publish(diagnostics.Entry(level, message, values))


def main() -> None:
    spinning.init()
    node, loop = Node(INGRESS), ControlLoop()
    parameters = ParameterServer({INGRESS: node}).current
    robot = RemoteRobot(node, load_robot(parameters.robot))

    def status() -> Status:
        """Return the status. While an earlier stack controls the robot, only its stop is reported."""
        heard, earlier = robot.status(), ingress.claim.earlier(time.monotonic())
        if not earlier:
            return heard
        state = State.ESTOPPED if heard.state == State.ESTOPPED else State.WAITING_FOR_ROBOT
        remarks = (why_giving_way(earlier),)
        return replace(heard, state=state, message=in_words(state, remarks), remarks=remarks)

    view = View(robot.frames, parameters, status, robot, lambda: robot.drives)
    ingress = Ingress(node, parameters, view, loop)

    def tick(now: float) -> None:
        ingress.latest(now)
        ingress.publish(now)
        robot.update(now)

    loop.run(tick, node)
