"""Checks the tf tree, and the poses and vectors in messages of any type."""

import math
import struct
from collections import deque
from collections.abc import Iterator
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

from aim_teleop_ros.geometry.messages import stamp_of
from aim_teleop_ros.review.bag.context import Context, TopicCheck, namespace_of
from aim_teleop_ros.review.bag.timing import Cadence, StampOrder
from aim_teleop_ros.review.rules import SUGGESTION, WARNING

_QUATERNION = "geometry_msgs/msg/Quaternion"
_VECTORS = ("geometry_msgs/msg/Point", "geometry_msgs/msg/Vector3")
_PERIODIC = ("sensor_msgs/msg/Imu", "nav_msgs/msg/Odometry")
_UNIT_TOLERANCE = 0.01  # as in tf2
_MAX_FRAMES = 10_000
SPREADS = "which spreads to all that is computed from it"


class Tree:
    """Collects the transforms on every tf topic, and the frames that other messages refer to."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._parents: dict[tuple[str, str], str] = {}  # by the tf topics' namespace and the child
        self._static: set[tuple[str, str]] = set()
        self._switches: dict[tuple[str, str], deque[float]] = {}
        self._roots: dict[str, str] = {}  # A union-find of all frames that were ever joined.
        self._first: dict[str, tuple[str, float]] = {}  # the topic and time that brought each frame
        self.used: dict[tuple[str, str], float] = {}  # when a topic first named a frame

    def use(self, topic: str, time: float, frame: str) -> None:
        if frame and (topic, frame) not in self.used and len(self.used) < _MAX_FRAMES:
            self.used[topic, frame] = time

    def join(self, topic: str, time: float, parent: str, child: str) -> None:
        static = topic.endswith("_static")
        key = (namespace_of(topic), child)
        before = self._parents.get(key)
        if before == parent or len(self._parents) > _MAX_FRAMES:
            return
        self._parents[key] = parent
        for frame in (parent, child):
            self._first.setdefault(frame.lstrip("/"), (topic, time))
        self._roots[self._root(child.lstrip("/"))] = self._root(parent.lstrip("/"))
        if before is not None:
            # A part that is picked up changes its parent too, but not back and forth.
            (switches := self._switches.setdefault(key, deque(maxlen=3))).append(time)
            if static or key in self._static or (len(switches) == 3 and time - switches[0] < 3.0):
                failure = (
                    f"{child} has the two parents {min(before, parent)} and {max(before, parent)}, so "
                    "lookups jump between two answers."
                )
                self._context.collector.add(topic, "two-parents", time, failure, subject=child)
        if static:
            self._static.add(key)

    def _root(self, frame: str) -> str:
        while (above := self._roots.setdefault(frame, frame)) != frame:
            frame = above
        return frame

    def finish(self) -> None:
        collector = self._context.collector
        if not self._first:
            if self.used:
                self._context.note("it holds no tf, so frames were not checked")
            return
        # Without /tf_static, the likeliest cause is that it was not recorded.
        severity, hint = (None, "") if self._static else (SUGGESTION, " The bag has no /tf_static.")
        for (topic, frame), time in self.used.items():
            name = frame.lstrip("/")
            if name not in self._first and namespace_of(topic)[1:] + name not in self._first:
                failure = f"The frame {frame} is not in tf, so no lookup of it can succeed.{hint}"
                collector.add(topic, "missing-frame", time, failure, 0.0, frame, severity)
        trees: dict[str, list[str]] = {}
        for frame in self._first:
            trees.setdefault(self._root(frame), []).append(frame)
        # Robots with different prefixes, as the twin beside teleop, need not share a tree.
        mains: dict[str, str] = {}
        for root in sorted(trees, key=lambda each: -len(trees[each])):
            if (main := mains.setdefault(root.rpartition("/")[0], root)) != root:
                failure = (
                    f"Nothing joins {root} and the {len(trees[root]) - 1} frame(s) below it to "
                    f"{main}, so lookups between the two trees fail.{hint}"
                )
                topic, time = self._first[root]
                collector.add(topic, "missing-frame", time, failure, 0.0, root, severity)


class GeometryCheck(TopicCheck):
    """The base of the checks on topics whose messages hold stamps, frames and poses."""

    def __init__(self, context: Context, topic: str, tree: Tree) -> None:
        super().__init__(context, topic)
        self._tree, self._order = tree, StampOrder(context, topic)

    def _check_quaternion(self, time: float, name: str, q: Any) -> None:
        length = math.hypot(q.x, q.y, q.z, q.w)
        if not math.isfinite(length):
            self._check_vector(time, name, q, length)
        elif abs(length - 1.0) > _UNIT_TOLERANCE:
            is_zero = length < 1e-9
            seen = "is no rotation at all" if is_zero else "scales and skews whatever it turns"
            failure = f"The quaternion of {name} has length {length:.3g}, and so {seen}."
            # Outside tf, all zeros mostly means that the field is not used.
            severity = WARNING if is_zero and "/tf" not in self._topic else None
            self._report("non-unit-quaternion", time, failure, abs(length - 1), name, severity)

    def _check_vector(self, time: float, name: str, v: Any, w: float = 0.0) -> None:
        if not math.isfinite(total := v.x + v.y + v.z + w):
            self._report("not-finite", time, f"{name} holds {total}, {SPREADS}.", subject=name)


class TfTopic(GeometryCheck):
    def add(self, time: float, message: Any) -> None:
        self._context.places.add(message)
        for each in message.transforms:
            child = each.child_frame_id
            self._tree.join(self._topic, time, each.header.frame_id, child)
            self._check_quaternion(time, child, each.transform.rotation)
            self._check_vector(time, child, each.transform.translation)
            if not self._topic.endswith("_static"):
                self._order.add(time, stamp_of(each), child)


def _geometry(types: Typestore, kind: str, depth: int = 0) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the field path and the type of each quaternion and vector in the message type `kind`."""
    if kind == _QUATERNION or kind in _VECTORS:
        yield (), kind
        return
    field: Any
    for name, field in types.fielddefs[kind][1] if depth < 8 else ():
        inner = field[1][0] if field[0] in (Nodetype.ARRAY, Nodetype.SEQUENCE) else field
        if inner[0] == Nodetype.NAME:
            yield from (((name, *path), end) for path, end in _geometry(types, inner[1], depth + 1))


class OtherTopic(GeometryCheck):
    """Checks a topic of any other type. Only the header is read, unless it has poses or commands."""

    def __init__(
        self, context: Context, topic: str, tree: Tree, types: Typestore, kind: str, commands: bool
    ) -> None:
        super().__init__(context, topic, tree)
        fields = types.fielddefs[kind][1]
        self._stamped = bool(fields) and fields[0][1] == (Nodetype.NAME, "std_msgs/msg/Header")
        # Markers leave the parts unset that their shape does not use.
        self._paths = [] if kind.startswith("visualization_msgs/") else list(_geometry(types, kind))
        self._numbers = commands and kind.startswith("std_msgs/msg/Float")
        self._cadence = Cadence(context, topic) if kind in _PERIODIC else None
        self.decodes = bool(self._paths) or self._numbers

    def add_header(self, time: float, data: bytes) -> None:
        """Read the header straight from the CDR `data`, to avoid decoding large messages like images."""
        if not self._stamped or len(data) < 16:
            return
        sec, nanosec, length = struct.unpack_from("<iII" if data[1] else ">iII", data, 4)
        frame = data[16 : 15 + min(length, 200)].decode(errors="replace")
        stamp = sec + nanosec * 1e-9
        self._tree.use(self._topic, time, frame)
        if not self._topic.endswith(("diagnostics", "rosout")):  # Every node writes to these.
            self._order.add(time, stamp, frame)
        if self._cadence:
            self._cadence.add(time, stamp)

    def add(self, time: float, message: Any) -> None:
        if self._numbers:
            total = float(message.data if isinstance(message.data, float) else message.data.sum())
            if not math.isfinite(total):
                failure = f"The command holds {total}, which a drive may obey at full effort."
                self._report("not-finite", time, failure)
        # An Imu marks an orientation that it does not measure with a covariance of -1.
        unmeasured = getattr(message, "orientation_covariance", (0.0,))[0] == -1.0
        for path, kind in self._paths:
            values = [message]
            for name in path:
                found = (getattr(value, name) for value in values)
                values = [v for each in found for v in (each if isinstance(each, list) else [each])]
            check = self._check_quaternion if kind == _QUATERNION else self._check_vector
            for value in () if unmeasured and kind == _QUATERNION else values:
                check(time, ".".join(path) or "the message", value)

    def finish(self) -> None:
        if self._cadence:
            self._cadence.finish()
