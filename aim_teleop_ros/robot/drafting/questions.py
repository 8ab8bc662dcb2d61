"""Holds the answers that the user gave as flags, and a way to ask the remaining questions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Question(NamedTuple):
    text: str
    options: Sequence[str]  # each is the flag that gives that answer in advance


@dataclass(frozen=True)
class Answers:
    ask: Callable[[Question], Sequence[int]]  # returns the indexes of the options chosen
    note: Callable[[str], None]  # shows the user a remark about the draft
    tools: Sequence[str] = ()  # links
    first_joints: Sequence[str] = ()
    closed: Mapping[str, str] = field(default_factory=dict)  # "lower", "upper" or "none", by joint
