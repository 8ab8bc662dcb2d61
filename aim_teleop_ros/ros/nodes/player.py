"""Plays a bag's targets on `teleop/targets_in`, and repeats its stops, torso modes and scene resets."""

import copy
import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage

from aim_teleop.msg import EeTargets, TeleopStatus
from aim_teleop.srv import ResetScene
from aim_teleop_ros.bags import recorded
from aim_teleop_ros.bags.cues import Cue, cues
from aim_teleop_ros.bags.lag.places import Places
from aim_teleop_ros.bags.pacing import Pacer
from aim_teleop_ros.bags.parts import PartsOnTf
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.torso import final_torso_pose
from aim_teleop_ros.episodes import replaying
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.geometry.messages import from_pose_message
from aim_teleop_ros.link.replayed import REPLAY_ENDED, SCENE_RESET
from aim_teleop_ros.link.terms import NO_ROBOT, Progress, State
from aim_teleop_ros.parameters import IK
from aim_teleop_ros.robot.model import TORSO, WORLD
from aim_teleop_ros.ros.middleware import spinning

_SETTLE = 1.0  # s for discovery to finish at both ends, and for the arms to come to rest
_REMINDER = 10.0  # s
_PATIENCE = 20.0  # s for the stack to do what the recorded one did
_TRAVEL_PATIENCE = 60.0  # s by which a travel may take longer than it did
_REPEAT = 0.02  # s between the targets that keep such a travel going
# A clear that reaches the same tick as the stop before it has no effect, so it is repeated.
_CLEARS, _CLEAR_SHOWS = 5, 0.5  # times, and s between them
_RESET_SHOWS = 0.7  # s after a scene reset, by which the status tells of it
_SHOULDER = 0.2  # m from the torso's frame, at which its turn is compared with the tolerance
_NO_ROBOT = ("", *NO_ROBOT)


class Player(Node):
    def __init__(self) -> None:
        super().__init__("player")
        self._bag = Bag(spinning.setting(self, "bag", "", "The recording to replay"))
        self._rate = spinning.setting(
            self, "rate", 1.0, "The speed of the replay, where 1 is as recorded"
        )
        self._tolerance = spinning.setting(
            self,
            "tolerance",
            0.02,
            "How many metres a tool may end from where it did in the recording",
        )
        self._switches_torso = spinning.setting(
            self, "switches_torso", True, "Whether to repeat each recorded torso mode"
        )
        self._set_parameters = self.create_client(SetParameters, f"{IK}/set_parameters")
        self._publisher = self.create_publisher(EeTargets, "teleop/targets_in", 100)
        self._scene = self.create_client(ResetScene, "sim/reset_scene")
        self._status: Any = TeleopStatus()
        self._ended = self._where = ""
        self._last = EeTargets()
        self._stops = self._clears = self._count = 0  # that it has added; and targets played
        self._repeats = 0  # targets that it has added, by which each later seq is raised
        self._reset_at = 0.0
        episode = replaying.episode_of(self._bag)
        self._episode = replaying.recorded_in(episode) if episode else None
        self._paths = defaultdict[str, list[Vector]](list)
        names = list(self._episode.parts) if self._episode else []
        self._parts = PartsOnTf(names, spinning.frame_prefix(self))
        if names:
            qos = spinning.any_reliability(100)
            self.create_subscription(
                TFMessage, "/tf", lambda data: self._parts.hear(data), qos, raw=True
            )
        self._torso_end, self._places = final_torso_pose(self._bag), Places()
        if self._torso_end:
            self.create_subscription(
                TFMessage, "/tf", self._places.add, spinning.any_reliability(100)
            )
            self.create_subscription(TFMessage, "/tf_static", self._places.add, spinning.LATCHED)
        self.create_subscription(TeleopStatus, "teleop/status", self._on_status, 1)
        self.create_subscription(DiagnosticArray, "diagnostics", self._on_diagnostics, 10)

    def _on_status(self, status: TeleopStatus) -> None:
        self._status = status
        for arm in status.arms if self._episode and status.state not in _NO_ROBOT else ():
            self._paths[arm.id].append(from_pose_message(arm.measured).p)

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        for pair in (pair for entry in report.status for pair in entry.values):
            if pair.key == REPLAY_ENDED:
                self._ended = pair.value

    def play(self) -> None:
        ending = recorded.final_status(self._bag)
        for note in self._bag.notes:
            self.get_logger().warning(note)
        self._wait_for_the_stack()
        self.get_logger().info(f"replaying {self._bag.path} at {self._rate:g} times its speed")
        pacer, first = Pacer(self._rate), None
        for cue in cues(self._bag):
            first = first or cue.time
            self._where = f"{(cue.time - first) * 1e-9:.1f} s into the recording"
            self._sleep(pacer.wait(cue.time, time.monotonic()))
            self._act(cue)
        self._expect(lambda: self._status.state != State.TRACKING, "the arms to stop")
        self._sleep(_SETTLE)
        self._judge(ending)

    def _wait_for_the_stack(self) -> None:
        told = time.monotonic()
        while not self._publisher.get_subscription_count() or self._status.state in _NO_ROBOT:
            if time.monotonic() - told > _REMINDER:
                told = time.monotonic()
                self.get_logger().info(
                    "waiting for teleoperation with replay:=true, and the robot's state"
                )
            time.sleep(0.05)
        time.sleep(_SETTLE)

    def _fail(self, why: str) -> TeleopError:
        return TeleopError(f"the replay ends {self._where}: {why}")

    def _sleep(self, seconds: float) -> None:
        """Sleep for `seconds`.

        Raises `TeleopError` as soon as the ingress reports that the replay has ended.
        """
        until = time.monotonic() + seconds
        while not self._ended and (left := until - time.monotonic()) > 0.0:
            time.sleep(min(left, 0.1))
        if self._ended:
            raise self._fail(self._ended)

    def _expect(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                raise self._fail(f"timed out waiting for {what} ({self._status.message})")
            self._sleep(0.005)

    def _act(self, cue: Cue) -> None:
        if cue.kind == "targets":
            self._play_targets(*cue.data)
        elif cue.kind == "arrival":
            self._wait_for_arrival(cue.data)
        elif cue.kind in ("stop", "clear"):
            self._set_stop(cue.kind == "stop")
        elif cue.kind == "torso":
            self._switch_torso(cue.data)
        elif cue.kind == "reset":
            self._reset_scene(cue.data)
        elif cue.kind == "robot_back":
            self._sleep(self._reset_at + _RESET_SHOWS - time.monotonic())
            self._expect(lambda: self._status.state not in _NO_ROBOT, "the robot's state")
        else:
            raise self._fail("the scene was reset there, and the bag does not say to what")

    def _play_targets(self, channel: Any, recorded: bytes) -> None:
        if (data := channel.current(recorded)) is None:
            self.get_logger().warning("skipped a damaged message", throttle_duration_sec=_REMINDER)
            return
        message = deserialize_message(data, EeTargets)
        old_prefix = channel.topic.removesuffix("teleop/targets").lstrip("/")
        frame = message.header.frame_id.removeprefix(old_prefix)
        message.header.frame_id = spinning.frame_prefix(self) + frame
        message.sender = message.sender or ("" if message.estop_count else "a recording")
        message.seq += self._repeats
        message.estop_count += self._stops
        message.clear_count += self._clears
        self._publisher.publish(message)
        self._last, self._count = message, self._count + 1

    def _wait_for_arrival(self, arm_ids: set[str]) -> None:
        """Repeat the last targets while any of those arms still travels.

        Planning takes longer on a slower machine. The recording's next targets count on the arrival, and
        would otherwise lead the tool there in a straight line that nothing has planned.
        """
        deadline, under_way = (
            time.monotonic() + _TRAVEL_PATIENCE,
            (Progress.PLANNING, Progress.MOVING),
        )
        while any(arm.id in arm_ids and arm.travel in under_way for arm in self._status.arms):
            if time.monotonic() > deadline:
                raise self._fail(f"timed out waiting for travel to arrive ({self._status.message})")
            self._sleep(_REPEAT)
            self._last, self._repeats = copy.copy(self._last), self._repeats + 1
            self._last.seq += 1
            self._publisher.publish(self._last)

    def _set_stop(self, stop: bool) -> None:
        """Publish a stop or a clear in the form in which the ingress records one that came in a packet."""
        for _ in range(1 if stop else _CLEARS):
            self._stops, self._clears = self._stops + stop, self._clears + (not stop)
            self._last = message = copy.copy(self._last)
            message.estop = stop
            message.estop_count += stop
            message.clear_count += not stop
            self._publisher.publish(message)
            again_at = time.monotonic() + _CLEAR_SHOWS
            while not stop and self._status.state == State.ESTOPPED and time.monotonic() < again_at:
                self._sleep(_REPEAT)
            if self._status.state != State.ESTOPPED:
                break
        what = "the stop" if stop else "the stop to clear"
        self._expect(lambda: (self._status.state == State.ESTOPPED) == stop, what)

    def _switch_torso(self, mode: str) -> None:
        if self._switches_torso and self._status.torso_mode not in ("", mode):
            self._expect(self._set_parameters.service_is_ready, f"{IK}'s parameters")
            change = Parameter("torso", value=mode).to_parameter_msg()
            asked = self._set_parameters.call_async(SetParameters.Request(parameters=[change]))
            self._expect(asked.done, f"the torso to switch to {mode}")

    def _reset_scene(self, seed: int) -> None:
        if not self._scene.wait_for_service(2 * _SETTLE):
            raise self._fail(
                f"the scene was reset there (seed {seed}), and only the built-in simulator can "
                "repeat that; replay with sim:=mujoco"
            )
        self._publisher.publish(EeTargets(sender=SCENE_RESET))
        self._expect(
            self._scene.call_async(ResetScene.Request(seed=seed)).done, "the scene's reset"
        )
        self._reset_at = time.monotonic()

    def _judge(self, ending: Any) -> None:
        then = {arm.id: arm for arm in getattr(ending, "arms", ())}
        apart = {
            arm.id: from_pose_message(arm.measured).distance_to(
                from_pose_message(then[arm.id].measured)
            )
            for arm in self._status.arms
            if arm.id in then
        }
        ends = f"; the tools end {_in_mm(apart)} from where they did" if apart else ""
        deviations = self._compare_episode(self._episode) if self._episode else {}
        deviations |= self._compare_torso()
        # Figures that agree only because nothing moved must not stand beside one that does not.
        if beyond := [words for words, metres in deviations.items() if metres > self._tolerance]:
            ends = ""
        told = "".join(f"; {words}" for words in beyond or deviations)
        self.get_logger().info(f"replayed {self._count} targets{ends}{told}")
        # A recording that was cut in mid-motion ends with its tools still on their way.
        slack = {arm: 2.0 * each.position_error * each.following for arm, each in then.items()}
        excess = [metres - slack[arm] for arm, metres in apart.items()]
        excess += [metres - max(slack.values(), default=0.0) for metres in deviations.values()]
        if max(excess, default=0.0) > self._tolerance:
            raise TeleopError(
                f"the replay did not follow the recording to within {1e3 * self._tolerance:g} mm; "
                "if that is expected, raise tolerance:= (in metres)"
            )

    def _compare_torso(self) -> dict[str, float]:
        """Return how far a driven torso ends from where it did: the words, and the metres."""
        then, now = self._torso_end, self._places.find(TORSO, WORLD, spinning.frame_prefix(self))
        if then is None or now is None:
            return {}
        metres, angle = then.distance_to(now), then.angle_to(now)
        apart = f"{1e3 * metres:.2f} mm and {math.degrees(angle):.2f} degrees"
        return {f"the torso ends {apart} from where it did": max(metres, _SHOULDER * angle)}

    def _compare_episode(self, episode: replaying.Recorded) -> dict[str, float]:
        """Return how far the tools' paths and the parts' ends differ: the words, and the metres."""
        if lacking := episode.paths.keys() - self._paths.keys():
            raise TeleopError(f"this robot has no arm {min(lacking)}; leave out robot:=")
        tools = {
            arm: replaying.furthest_from(path, self._paths[arm][:])
            for arm, path in episode.paths.items()
        }
        found = self._parts.poses()
        if lacking := episode.parts.keys() - found.keys():
            raise TeleopError(
                f"the episode's {min(lacking)} is not in this scene; leave out scene:="
            )
        parts = {name: pose.distance_to(found[name]) for name, pose in episode.parts.items()}
        deviations = {}
        if tools:
            words = f"the tools miss their recorded paths by up to {_in_mm(tools)}"
            deviations[words] = max(tools.values())
        if parts:
            worst = max(parts, key=parts.__getitem__)
            words = f"the parts end up to {1e3 * parts[worst]:.2f} mm from where they did ({worst})"
            deviations[words] = parts[worst]
        return deviations


def _in_mm(distances: Mapping[str, float]) -> str:
    return " and ".join(f"{arm} {1e3 * metres:.2f} mm" for arm, metres in distances.items())


def main() -> None:
    spinning.init()
    spinning.spin_in_background(Player()).play()
