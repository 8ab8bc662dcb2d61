"""An answer as one datagram, within the size limit."""

from collections.abc import Sequence

from aim_teleop_ros.link import signing, wire
from aim_teleop_ros.link.fields import Message


def _shorten_reasons(arms: Sequence[Message], excess: int) -> None:
    """Save that many bytes of `why`, if there are so many: clause by clause, the longest first."""
    while excess > 0 and (told := [arm for arm in arms if "why" in arm]):
        arm = max(told, key=lambda each: (each["why"].count("; "), len(each["why"])))
        excess -= len(wire.encode(arm))
        if kept := arm.pop("why").rpartition("; ")[0]:
            arm["why"] = kept
        excess += len(wire.encode(arm))


def fitted(answer: Message, key: bytes | None) -> bytes:
    """The signed datagram, with its words cut short where they would pass the size limit."""
    datagram = signing.sign(wire.encode(answer), key)
    if len(datagram) > wire.MAX_BYTES:
        _shorten_reasons(answer.get("arms", ()), len(datagram) - wire.MAX_BYTES)
        datagram = signing.sign(wire.encode(answer), key)
    if len(datagram) > wire.MAX_BYTES and "task" in answer.get("scene", ()):
        # The goals' words make way for the recorder's alarm. The page is shared, so it is copied.
        page = answer["scene"]["task"]
        goals = [{"name": goal["name"], "met": goal["met"]} for goal in page["goals"]]
        answer["scene"]["task"] = page | {"goals": goals}
        datagram = signing.sign(wire.encode(answer), key)
    for field, least in (("message", 60), ("refused", 60), ("message", 0), ("refused", 0)):
        if (excess := len(datagram) - wire.MAX_BYTES) > 0 and (text := answer.get(field)):
            answer[field] = text[: max(least, len(text) - excess)]
            datagram = signing.sign(wire.encode(answer), key)
    return datagram
