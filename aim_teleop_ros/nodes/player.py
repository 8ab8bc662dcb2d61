"""Publishes a bag's `/teleop/targets` on `teleop/targets_in`, and nothing else."""

import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from aim_teleop.msg import EeTargets, TeleopStatus
from aim_teleop_ros.episodes import recorded, topics
from aim_teleop_ros.episodes.pacing import Pacer
from aim_teleop_ros.episodes.reading import Bag
from aim_teleop_ros.geometry.messages import from_pose_message
from aim_teleop_ros.nodes.parts import spinning

_SETTLE = 1.0  # s for discovery to finish at both ends, and for the arms to come to rest
_REMINDER = 10.0  # s


class Player(Node):
    def __init__(self) -> None:
        super().__init__("player")
        self._bag = Bag(self.declare_parameter("bag", "").value)
        self._rate = self.declare_parameter("rate", 1.0).value
        self._publisher = self.create_publisher(EeTargets, "teleop/targets_in", 100)
        self._status: Any = None
        self.create_subscription(TeleopStatus, "teleop/status", self._on_status, 1)

    def _on_status(self, status: TeleopStatus) -> None:
        self._status = status

    def play(self) -> None:
        ending = recorded.final_status(self._bag)
        for note in self._bag.notes:
            self.get_logger().warning(note)
        self._wait_until(self._is_ready, "teleoperation with replay:=true, and the robot's state")
        self.get_logger().info(f"replaying {self._bag.path} at {self._rate:g} times its speed")
        count = self._publish_all()
        self._wait_until(lambda: self._status.state != "tracking", "the arms to stop")
        self.get_logger().info(f"replayed {count} targets{self._distances(ending)}")

    def _is_ready(self) -> bool:
        listens = self._publisher.get_subscription_count() > 0
        return listens and getattr(self._status, "state", "") not in (
            "",
            "waiting_for_robot",
            "robot_stale",
        )

    def _wait_until(self, condition: Callable[[], bool], what: str) -> None:
        told = time.monotonic()
        while not condition():
            if time.monotonic() - told > _REMINDER:
                told = time.monotonic()
                self.get_logger().info(f"waiting for {what}")
            time.sleep(0.05)
        time.sleep(_SETTLE)

    def _publish_all(self) -> int:
        pacer, prefix, count = Pacer(self._rate), spinning.frame_prefix(self), 0
        for channel, at, data in recorded.stream(self._bag, topics.TARGETS, recorded.TARGETS_TOPIC):
            if channel.decode(data) is None:
                self.get_logger().warning(
                    "skipped a damaged message", throttle_duration_sec=_REMINDER
                )
                continue
            message = deserialize_message(data, EeTargets)
            old_prefix = channel.topic.removesuffix("teleop/targets").lstrip("/")
            message.header.frame_id = prefix + message.header.frame_id.removeprefix(old_prefix)
            time.sleep(pacer.wait(at, time.monotonic()))
            self._publisher.publish(message)
            count += 1
        return count

    def _distances(self, ending: Any) -> str:
        then = {arm.id: from_pose_message(arm.measured) for arm in getattr(ending, "arms", ())}
        apart = [
            f"{arm.id} {1e3 * from_pose_message(arm.measured).distance_to(then[arm.id]):.2f} mm"
            for arm in self._status.arms
            if arm.id in then
        ]
        return f"; the tools end {' and '.join(apart)} from where they did" if apart else ""


def main() -> None:
    spinning.init()
    player = Player()
    threading.Thread(target=spinning.spin, args=(player,), daemon=True).start()
    player.play()
