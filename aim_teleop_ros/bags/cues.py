"""What a live replay must do, and when: a bag's targets, arrivals, stops, torso modes and resets."""

import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.channel import Channel
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.recorded import TARGETS_TOPIC, stream
from aim_teleop_ros.geometry.messages import from_pose_message, from_transform_message
from aim_teleop_ros.link.terms import Progress, State

_LEAP = 0.05  # m of a measured tool between two statuses
_SHIFT, _AT_REST = 0.001, 0.0001  # m of a part across a pause, and between two poses before it
_EXPLAINS = 5 * 10**9  # ns after a recorded reset, within which the robot is back


class Cue(NamedTuple):
    time: int  # ns, as in the bag
    kind: Literal[
        "targets", "arrival", "stop", "clear", "torso", "reset", "robot_back", "unknown_reset"
    ]
    # The targets' channel and bytes, the ids of the arms that arrived, the torso's mode or a reset's seed.
    data: Any = None


def cues(bag: Bag) -> Iterator[Cue]:
    """Yield the cues of `bag` in order. Stops are read from the status, which shows a stop of any origin."""
    first, _, _ = next(stream(bag, topics.TARGETS, TARGETS_TOPIC))
    namespace = first.topic.removesuffix(TARGETS_TOPIC)
    unknown, state = _first_unknown_reset(bag, namespace), ""
    torso_mode, arrived = "", set[str]()
    for channel, time, data in bag.messages():
        if time >= unknown:
            yield Cue(time, "unknown_reset")
            return
        if channel.topic == first.topic and channel.type == topics.TARGETS:
            yield Cue(time, "targets", (channel, data))
        elif reset := _reset_in(channel, data, namespace):
            yield Cue(time, "reset", reset.data)
        elif status := _status_in(channel, data, namespace):
            if status.torso_mode not in ("", torso_mode):
                yield Cue(time, "torso", torso_mode := status.torso_mode)
            before = arrived
            arrived = {arm.id for arm in status.arms if arm.travel == Progress.ARRIVED}
            if arrived - before:
                yield Cue(time, "arrival", arrived - before)
            if status.state == state:
                continue
            if State.ESTOPPED in (state, status.state):
                yield Cue(time, "clear" if state == State.ESTOPPED else "stop")
            elif state == State.ROBOT_STALE:
                yield Cue(time, "robot_back")
            state = status.state


def _status_in(channel: Channel, data: bytes, namespace: str) -> Any:
    wanted = (f"{namespace}/teleop/status", topics.STATUS)
    return channel.decode(data) if (channel.topic, channel.type) == wanted else None


def _reset_in(channel: Channel, data: bytes, namespace: str) -> Any:
    wanted = (f"{namespace}/sim/scene_resets", topics.SEED)
    return channel.decode(data) if (channel.topic, channel.type) == wanted else None


def _first_unknown_reset(bag: Bag, namespace: str) -> float:
    """Return when the scene was first reset with no seed on record, as by Isaac Sim, or infinity."""
    pauses: list[int] = []
    explained_until, last = -1, None
    leap = math.inf
    for channel, time, data in bag.messages():
        if _reset_in(channel, data, namespace):
            explained_until = time + _EXPLAINS
        elif status := _status_in(channel, data, namespace):
            if last and time > explained_until:
                if status.state == State.ROBOT_STALE != last.state:
                    pauses.append(time)
                if any(map(_has_leapt, last.arms, status.arms)):
                    leap = time
                    break
            last = status
    return min(leap, _first_shift(bag, pauses)) if pauses else leap


def _has_leapt(before: Any, after: Any) -> bool:
    moved = from_pose_message(before.measured).distance_to(from_pose_message(after.measured))
    return bool(moved > _LEAP and after.seed_count != before.seed_count)


def _first_shift(bag: Bag, pauses: list[int]) -> float:
    """Return the first of `pauses` across which a frame that was at rest in the world has moved."""
    seen: dict[str, tuple[int, Any, bool]] = {}  # when, where, and whether at rest
    for channel, time, data in bag.messages():
        message = (
            channel.decode(data) if (channel.topic, channel.type) == ("/tf", topics.TF) else None
        )
        for each in message.transforms if message else ():
            if each.header.frame_id.rpartition("/")[2] != "world":
                continue
            pose = from_transform_message(each.transform)
            then, before, rested = seen.get(each.child_frame_id, (time, pose, False))
            moved = pose.distance_to(before)
            if rested and moved > _SHIFT and (during := [p for p in pauses if then < p <= time]):
                return during[0]
            seen[each.child_frame_id] = (time, pose, moved < _AT_REST)
    return math.inf
