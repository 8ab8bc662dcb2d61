"""A script that sends the packets in a JSON Lines file."""

import contextlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.files import read_text, without_duplicates
from aim_teleop_ros.geometry.arrival import Tolerance
from aim_teleop_ros.link import wire
from aim_teleop_ros.link.fields import Message, Refusal
from aim_teleop_ros.link.terms import Refused
from aim_teleop_ros.senders.interlock import OUT_OF_TURN
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps

MAX_BYTES = 64 << 20
_FOLLOWED = Tolerance.of(0.02)  # A file has no way to set a tolerance, so there is room for any sag
_NUMERIC = "v seq t clutch precision reset estop clear_estop p q grip".split()  # noqa: SIM905


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            return msgspec.json.decode(value, type=int | float | bool)
    return value


def _as_meant(pairs: list[tuple[str, Any]]) -> Message:
    """Build an object, accepting quoted numbers. The wire refuses those, but people type them."""
    return without_duplicates([(k, _unquoted(v) if k in _NUMERIC else v) for k, v in pairs])


def read_packets(path: str | Path) -> list[Message]:
    """Return the packets in a file, after checking every line. `v`, `type` and `seq` are optional."""
    packets = []
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), start=1):
        if line.strip():
            try:
                wire.decode(line.encode())
                packet = json.loads(line, object_pairs_hook=_as_meant)
                wire.parse({"v": 1, "type": "ee_targets", "seq": 0, **packet})
            except (Refusal, ValueError) as refusal:
                raise TeleopError(f"{path}: line {number}: {refusal}") from None
            packets.append(packet)
    if not packets:
        example = json.dumps({"clutch": 0, "arms": []})
        raise TeleopError(f"{path}: no packets; expected one a line, such as {example}")
    return packets


def play(packets: list[Message], context: ScriptContext) -> Steps:
    """Send one packet in each cycle. A packet with a `t` waits until that long after the first."""
    released = itertools.takewhile(lambda packet: not packet.get("clutch", 1), packets)
    opening = [*released] or packets[:1]
    context.interlock.clears_first = any(packet.get("clear_estop") for packet in opening)
    context.session.filter = None  # The file alone says which filter to use.
    return _steps(packets, context)


def _steps(packets: list[Message], context: ScriptContext) -> Steps:
    times: Iterator[float] = (packet["t"] for packet in packets if packet.get("t") is not None)
    offset = context.now - next(times, 0.0)
    for packet in packets:
        while packet.get("t") is not None and context.now < packet["t"] + offset - 0.008:
            yield None
        if packet.get("session_id") is None and isinstance(packet.get("seq"), int):
            # The release that ends the run must come after the file's own numbers.
            context.session.seq = max(context.session.seq, packet["seq"])
        yield packet | {"inputs": context.fields["inputs"] | (packet.get("inputs") or {})}
    if any(packet.get("clutch", 1) and packet.get("arms") for packet in packets):
        yield from _judge(context)


def _judge(context: ScriptContext) -> Steps:
    """Check that the packets were accepted, and that the robot reached its commanded pose."""
    yield {"clutch": 0}
    sent = context.now
    yield from context.until(lambda: context.session.answered_at > sent + 0.2, silent=True)
    answer = context.session.answer
    harmless = answer.refusal in (*OUT_OF_TURN, Refused.NOT_OWNER, Refused.RELEASE_CLUTCH)
    if why := context.interlock.why_refused() or ("" if harmless else answer.refused):
        raise ScriptFailure(f"packets were refused: {why}")
    for arm_id in context.hands:
        yield from context.confirm(arm_id, _FOLLOWED, silent=True)
