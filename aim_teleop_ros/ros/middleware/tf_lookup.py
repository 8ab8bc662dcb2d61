"""Frames that are not the robot's own, through tf2."""

import threading
import time
from collections import deque

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformException

from aim_teleop_ros.control.state.frames import MAX_AGE, Attachment
from aim_teleop_ros.geometry.messages import from_transform_message, stamp_of
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.ros.middleware import spinning

_KEEP_READING = 10.0  # s after the last lookup
_SEARCH_PERIOD = 0.25  # s between looks for frames that have not been found before
_MAX_DEPTH = 100


class TfLookup:
    """A `FrameLookup` that follows tf as far as the nearest link, whose pose comes from forward kinematics.

    Reading /tf in Python costs more than a whole tick. So its messages are left unread, and all but the
    last few are dropped, until some frame is asked for.
    """

    def __init__(self, node: Node, robot: Robot) -> None:
        self._prefix = spinning.frame_prefix(node)
        self._links = {self._prefix + link for link in robot.urdf.links}
        self._below_world = self._links - {self._prefix + WORLD}
        # The size of the robot's own messages and a name in them, by which they are skipped unread.
        self._links_only = (-1, b"")
        self._buffer = Buffer()
        self._parents: dict[str, str] = {}
        self._changed: dict[str, tuple[float, float]] = {}  # a moving frame's stamp and arrival
        self._unread: deque[tuple[bytes, float]] = deque(maxlen=12)
        self._found: set[str] = set()
        self._asked = self._searched = -_KEEP_READING
        self._lock = threading.Lock()
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf_static", self._on_static, latched)
        node.create_subscription(
            TFMessage, "/tf", self._on_moving, spinning.any_reliability(20), raw=True
        )

    def _on_static(self, message: TFMessage) -> None:
        with self._lock:
            for transform in message.transforms:
                self._parents[transform.child_frame_id] = transform.header.frame_id
                self._buffer.set_transform_static(transform, "tf_static")

    def _on_moving(self, data: bytes) -> None:
        now = time.monotonic()
        self._unread.append((data, now))
        if now - self._asked < _KEEP_READING:
            with self._lock:
                self._read()

    def _read(self) -> None:
        while self._unread:
            data, arrived = self._unread.popleft()
            if len(data) == self._links_only[0] and self._links_only[1] in data:
                continue
            transforms = deserialize_message(data, TFMessage).transforms
            others = [each for each in transforms if each.child_frame_id not in self._below_world]
            if transforms and not others:
                self._links_only = (len(data), transforms[-1].child_frame_id.encode())
            for transform in others:
                child = transform.child_frame_id
                stamp = stamp_of(transform)
                last = self._changed.get(child, (-1.0, 0.0))[0]
                if stamp < last - MAX_AGE:  # Time has jumped back; tf2 would ignore what is new.
                    self._buffer.clear()
                    self._changed = {name: (-1.0, at) for name, (_, at) in self._changed.items()}
                if stamp != last:
                    self._changed[child] = (stamp, arrived)
                self._parents[child] = transform.header.frame_id
                self._buffer.set_transform(transform, "tf")

    def _way_up(self, frame: str) -> list[str]:
        way = [frame]
        while way[-1] not in self._links and way[-1] in self._parents and len(way) < _MAX_DEPTH:
            way.append(self._parents[way[-1]])
        return way

    def __call__(self, name: str) -> Attachment | None:
        with self._lock:
            now = time.monotonic()
            # A flood of made-up names must not set this process reading all of /tf.
            if name in self._found or now - self._searched > _SEARCH_PERIOD:
                self._searched = now
                self._read()
            frame = self._prefix + name if self._prefix + name in self._parents else name
            if frame not in self._parents and frame not in self._parents.values():
                return None
            self._asked = now
            self._found.add(name)
            way = self._way_up(frame)
            link = way[-1]
            if link not in self._links:  # It can only be reached from above the robot's root.
                link = above = self._prefix + WORLD
                while above in self._parents and above not in way:
                    way.append(above)
                    above = self._parents[above]
            try:
                found = self._buffer.lookup_transform_core(link, frame, Time())
            except TransformException:
                return None
            stamp = stamp_of(found)
            age = max(
                (now - self._changed[each][1] for each in way if each in self._changed), default=0.0
            )
        if age > MAX_AGE:
            raise Refusal(
                "stale_frame",
                f"frame {name} was last updated {age:.1f} s ago; expected within {MAX_AGE}",
            )
        return Attachment(
            link.removeprefix(self._prefix), from_transform_message(found.transform), stamp
        )
