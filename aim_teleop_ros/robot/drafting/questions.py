"""Holds the answers that the user gave as flags, and a way to ask the remaining questions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

T = TypeVar("T")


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

    def choose(self, text: str, options: Mapping[str, T]) -> T:
        """Ask for one of `options`, which maps each answer's flag to the value to return."""
        return list(options.values())[self.ask(Question(text, list(options)))[0]]
