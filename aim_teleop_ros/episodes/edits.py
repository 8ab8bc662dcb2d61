"""The format of edits.json, which holds every change that users have made to a collection's episodes."""

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, structs

from aim_teleop_ros import files
from aim_teleop_ros.episodes.notes import Notes
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.formats import Format, Version

EDITS = "edits.json"
KEPT, UNFINISHED, DISCARDED = "episode", "unfinished", "discarded"  # how a folder's name begins
MOST_TASK, _MOST_TAG = 500, 40  # characters
_Seconds = Annotated[float, Meta(ge=0, description="seconds from the episode's first frame")]
Label = Literal["success", "failure", "recorded"]


class Trim(Format, frozen=True):
    """The part of an episode that is used: the frames from `start` up to, and not including, `end`."""

    start: _Seconds
    end: _Seconds
    why_not: str = ""  # why that part does not show a success, if the whole episode does


class Edit(Format, frozen=True):
    recording: (
        str  # the episode's `fingerprint`, since a deleted episode's number can be used again
    )
    dropped: bool | None = None  # None leaves it as the recorder left it: kept or discarded
    purged: bool = False  # The episode counts as deleted, and its folder is about to be.
    task: str = ""
    result: Label = "recorded"
    tags: tuple[str, ...] = ()
    trim: Trim | None = None


class Manifest(Format, frozen=True):
    version: Version
    episodes: dict[int, Edit]  # by number


def read_edits(folder: Path) -> dict[int, Edit]:
    """Return the edits of the collection in `folder`. Raises `TeleopError` if their file is damaged."""
    if not os.path.lexists(folder / EDITS):
        return {}
    return files.load_written(folder / EDITS, Manifest).episodes


def number_of(episode: Path) -> int:
    return int(episode.name.rpartition("_")[2])


def fingerprint(notes: Notes) -> str:
    """Return a digest of the notes that tell episodes apart. Manifests store it, so it must not change."""
    turns = [(each.at, each.driver) for each in notes.turns]
    known = json.dumps([notes.seed, notes.seconds, notes.parts, turns], sort_keys=True)
    return hashlib.sha256(known.encode()).hexdigest()[:12]


def checked_task(text: str) -> str:
    """Return a task's text without the spaces around it. Raises `TeleopError` if it cannot be stored."""
    return _checked(text, "the task", MOST_TASK)


def checked_tag(text: str) -> str:
    """Return a tag without the spaces around it. Raises `TeleopError` if it is empty or too long."""
    if tag := _checked(text, "a tag", _MOST_TAG):
        return tag
    raise TeleopError("a tag is empty; give a word, such as blurry")


def _checked(text: str, what: str, most: int) -> str:
    if len(text := text.strip()) > most:
        raise TeleopError(f"{what} has {len(text)} characters; shorten it to {most}")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise TeleopError(f"{what} is not UTF-8 text; set the terminal to UTF-8") from None
    return text


@dataclass(frozen=True)
class Episode:
    """An episode's folder, its notes as they were recorded, and its edit."""

    path: Path
    recorded: Notes
    edit: Edit

    @classmethod
    def of(cls, path: Path, recorded: Notes, edits: dict[int, Edit]) -> "Episode":
        unedited = Edit(fingerprint(recorded))
        edit = edits.get(number_of(path), unedited)
        return cls(path, recorded, edit if edit.recording == unedited.recording else unedited)

    @property
    def number(self) -> int:
        return number_of(self.path)

    @property
    def was_discarded(self) -> bool:
        return self.path.name.startswith(DISCARDED)

    @property
    def is_dropped(self) -> bool:
        """Whether the episode is dropped, or was discarded and has not been restored."""
        return self.was_discarded if self.edit.dropped is None else self.edit.dropped

    @property
    def is_good(self) -> bool:
        """Whether an export takes the episode by default."""
        return not self.is_dropped and self.notes.succeeded

    @cached_property
    def notes(self) -> Notes:
        """The notes with the edited task, verdict and length."""
        notes, edit = self.recorded, self.edit
        if edit.task:
            notes = structs.replace(notes, task=edit.task)
        if trim := edit.trim:
            notes = structs.replace(notes, seconds=round(trim.end - trim.start, 3))
        if edit.result != "recorded":
            why_not = "it is labelled as a failure" * (edit.result == "failure")
            return structs.replace(notes, verdict=edit.result, why_not=why_not)
        if trim and trim.why_not and notes.verdict == "success":
            return structs.replace(notes, verdict="failure", why_not=trim.why_not)
        return notes
