"""Exporting exactly the episodes that a page showed. A worker runs this."""

from pathlib import Path

from aim_teleop_ros.browsing.requests import Export
from aim_teleop_ros.browsing.summaries import digest
from aim_teleop_ros.browsing.worker import report_progress
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.export.selection import Choice
from aim_teleop_ros.episodes.export.whole import Options, export
from aim_teleop_ros.errors import TeleopError, printable


def export_shown(folder: Path, request: Export) -> list[str]:
    """Write the dataset beside the collection, and return the lines that tell the user what is in it."""
    name, collection = request.name.strip(), Collection(folder)
    if not name or name.startswith(".") or "/" in name or name != printable(name):
        raise TeleopError(
            "the dataset needs a folder's name, with no slash and no dot at the start"
        )
    shown = dict(zip(request.numbers, request.editions, strict=False))
    episodes = collection.numbered(request.numbers)
    if changed := [it.number for it in episodes if shown.get(it.number) != digest(it.edit)]:
        raise TeleopError(
            f"episode {changed[0]} has been edited meanwhile; check the list, and export again"
        )
    choice = Choice(has_images=request.images, exactly=episodes)
    options = Options(request.form, request.kind, choice, request.validation)
    return list(
        map(printable, export([collection], folder.parent / name, options, report_progress))
    )
