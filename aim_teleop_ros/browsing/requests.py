"""The changes that the page can ask for."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from aim_teleop_ros.episodes.edits import Label


class _Edit(Struct, tag=str.lower, frozen=True, forbid_unknown_fields=True):
    """A request about the episodes with these `numbers`. Its `type` is its class's name in lower case."""

    numbers: Annotated[list[int], Meta(min_length=1)]


class Drop(_Edit, frozen=True):
    dropped: bool = True


class Relabel(_Edit, frozen=True):
    task: str | None = None
    result: Label | None = None


class Tag(_Edit, frozen=True):
    tags: list[str]
    remove: bool = False


class Trim(_Edit, frozen=True):
    """Move either end, or with neither, use the whole episode again."""

    start: float | None = None
    end: float | None = None


class Tighten(_Edit, frozen=True):
    """Trim the idle ends."""


class Purge(_Edit, frozen=True):
    pass


class Export(_Edit, frozen=True):
    editions: list[str]  # of each episode as the page showed it
    name: str  # of a new folder beside the collection
    form: Literal["lerobot", "act"] = "lerobot"
    kind: Literal["joints", "poses"] = "joints"
    images: bool = True
    validation: Annotated[float, Meta(ge=0, lt=1)] = 0.0


Request = Drop | Relabel | Tag | Trim | Tighten | Purge | Export
decode = msgspec.json.Decoder(Request).decode
