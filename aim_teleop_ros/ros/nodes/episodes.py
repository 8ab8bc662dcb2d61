"""The `episodes` node: it records each episode as a bag, and asks for a fresh scene after it."""

import concurrent.futures
import json
import math
import os
import queue
import threading
import time
from collections.abc import Callable
from functools import partial

import msgspec
from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from std_msgs.msg import String
from std_srvs.srv import Trigger

from aim_teleop.msg import TeleopStatus
from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.writing import FLUSH_PERIOD
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.collection import OpenCollection
from aim_teleop_ros.episodes.edits import checked_task
from aim_teleop_ros.episodes.recording import Recording
from aim_teleop_ros.errors import TeleopError, printable
from aim_teleop_ros.link.terms import EpisodeAction, State
from aim_teleop_ros.ros import process
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.ros.middleware.tap import Tap
from aim_teleop_ros.ros.scene.resetter import SceneResetter
from aim_teleop_ros.ros.stages.episode_topics import STATE_TOPIC

_RESUMES = 4.0  # s within which the robot, control and the cameras are back after a scene reset
_Asked = tuple[EpisodeAction, "concurrent.futures.Future[str]"]


class Episodes:
    """Runs three threads, which write the bag, serve the services, and await the simulator."""

    def __init__(self) -> None:
        self._node = node = spinning.spin_in_background(Node("episodes"))
        setting = partial(spinning.setting, node)
        cell = Cell(
            setting("robot", "r1", "A profile's name or path"),
            setting("scene", "none", "A scene's name or path"),
        )
        folder = setting("folder", "", "The collection's folder")
        details = json.loads(setting("details", "{}", "Each bag's metadata, as JSON"))
        cameras = setting("cameras", "", "The names of the cameras to record, with spaces between")
        scene = cell.load()[1]
        task = setting("task", "", "What the episodes show; by default the goals", live=True)
        self._collection = OpenCollection(folder, cell)
        self._recording = Recording(
            self._collection, scene, task, details, cameras.split(), is_live=True
        )
        node.add_on_set_parameters_callback(self._set_task)
        for problem in self._collection.problems():
            node.get_logger().warning(f"not usable: {printable(problem)}")
        self._top_seed = self._collection.top_seed()
        self._tap = Tap(spinning.polled_node(node), topics.of_episodes(cameras.split()))
        self._status = b""
        self._state = node.create_publisher(String, STATE_TOPIC, spinning.LATCHED)
        self._alarm = ""
        self._asked: queue.Queue[_Asked] = queue.Queue(maxsize=1)
        self._resetter = SceneResetter(node, lambda: self._recording.seed, self._stack_state)
        # These services wait for the simulator's answer, so they need a node and thread of their own.
        options = {"use_global_arguments": False, "start_parameter_services": False}
        services = Node("_episodes_services", namespace=node.get_namespace(), **options)
        for action in EpisodeAction:
            services.create_service(Trigger, f"episodes/{action}", partial(self._serve, action))
        spinning.spin_in_background(services)
        node.get_logger().info(
            f"episodes so far in {self._collection.folder}: {self._recording.state.kept}"
        )

    def _set_task(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            for change in (each for each in changes if each.name == "task"):
                self._recording.task = checked_task(change.value)
        except TeleopError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _serve(
        self, action: EpisodeAction, _: object, response: Trigger.Response
    ) -> Trigger.Response:
        future: concurrent.futures.Future[str] = concurrent.futures.Future()
        self._asked.put((action, future))
        try:
            response.message, response.success = future.result(), True
        except TeleopError as error:
            response.message = str(error)
            return response
        if action in (EpisodeAction.KEEP, EpisodeAction.DISCARD):
            response.message += self._fresh_scene(action == EpisodeAction.KEEP)
        self._node.get_logger().info(printable(response.message))
        return response

    def _stack_state(self) -> str:
        return str(deserialize_message(self._status, TeleopStatus).state) if self._status else ""

    def _fresh_scene(self, is_new: bool) -> str:
        """Reset the scene to a new layout if `is_new`, and otherwise to the same one. Return any problem."""
        if self._recording.has_follower:
            return ""  # A person puts the parts back.
        if self._stack_state() == State.ESTOPPED:
            return ". No fresh scene, as the robot is stopped"
        self._top_seed = max(self._top_seed, self._recording.seed)
        try:
            self._resetter.reset((self._top_seed + 1) % (1 << 32) if is_new else None)
        except TeleopError as error:
            return f". No fresh scene: {error}"
        return ""

    def _store(self) -> None:
        """Record what has arrived, check it, and publish the state, which is also a heartbeat."""
        recording = self._recording
        for topic, came, data in self._tap.fetch():
            self._status = data if topic.type == topics.STATUS else self._status
            self._guarded(partial(recording.hear, topic, came, data))
        recording.monitor.set_shared(self._tap.shared_cameras)
        self._guarded(partial(recording.check, self._tap.fetched_at))
        self._guarded(recording.flush)
        self._publish_state()

    def _publish_state(self) -> None:
        state = self._recording.state
        self._state.publish(String(data=msgspec.json.encode(state).decode()))
        if state.alarm not in ("", self._alarm):
            self._node.get_logger().warning(state.alarm)
        self._alarm = state.alarm

    def _store_while(self, condition: Callable[[], object], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while condition() and time.monotonic() < deadline:
            time.sleep(0.05)
            self._store()

    def _act(self, action: EpisodeAction) -> str:
        recording, tap = self._recording, self._tap
        if action == EpisodeAction.START and not recording.state.recording:
            self._store_while(
                lambda: recording.monitor.why_not_ready(tap.fetched_at / 1e9), _RESUMES
            )
        words: str = getattr(recording, action)(tap.fetched_at)
        if not recording.is_settling:
            return words
        self._store_while(lambda: recording.is_settling, math.inf)  # It has a deadline of its own.
        return recording.outcome()

    def _guarded(self, act: Callable[[], object]) -> None:
        try:
            act()
        except TeleopError as error:
            self._node.get_logger().error(str(error))

    def run(self, signals: list[int]) -> None:
        while not signals:
            try:
                action, future = self._asked.get(timeout=FLUSH_PERIOD)
            except queue.Empty:
                self._store()
                continue
            self._store()
            try:
                future.set_result(self._act(action))
            except TeleopError as error:
                future.set_exception(error)
            self._publish_state()
        self._store()
        self._recording.close()
        print(f"episodes kept in {self._collection.folder}: {self._recording.state.kept}")


def main() -> None:
    spinning.init()
    signals = process.note_signals()
    threading.excepthook = lambda failure: process.crash(failure.exc_value)
    episodes = Episodes()
    os.nice(5)  # From here on, control comes first.
    episodes.run(signals)
