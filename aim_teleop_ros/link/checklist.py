"""The status of a scene's goals, split into pages that each fit in one ee_state."""

from collections.abc import Sequence

import msgspec

from aim_teleop_ros.link import wire

_PAGE_BYTES = 560  # of goals
_NAME_BYTES, _WORDS_BYTES = 90, 200


class Item(msgspec.Struct, frozen=True, omit_defaults=True):
    """The status of one goal."""

    name: str
    met: bool
    message: str = ""  # why it is not met
    advice: str = ""


class Page(msgspec.Struct, frozen=True):
    page: int
    pages: int
    score: str
    goals: tuple[Item, ...]


def cut(text: str, size: int) -> str:
    """Return the longest start of `text` that takes at most `size` bytes in JSON."""
    text = text[:size]
    while len(wire.encode(text)) > size + 2:
        text = text[:-1]
    return text


def paged(goals: Sequence[Item], score: str) -> list[Page]:
    """Split `goals` into pages, shortening long texts. With no goals there are no pages."""
    pages: list[list[Item]] = []
    for goal in goals:
        words = ("", "") if goal.met else (goal.message, goal.advice)
        item = Item(cut(goal.name, _NAME_BYTES), goal.met, *(cut(w, _WORDS_BYTES) for w in words))
        if pages and len(wire.encode([*pages[-1], item])) <= _PAGE_BYTES:
            pages[-1].append(item)
        else:
            pages.append([item])
    score = cut(score, _NAME_BYTES)
    return [Page(number, len(pages), score, tuple(items)) for number, items in enumerate(pages)]
