"""An export is made beside its folder, and gets that name only once it is whole."""

import importlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from aim_teleop_ros.bags.layout import check_new
from aim_teleop_ros.episodes.collection import Collection, explained, lock
from aim_teleop_ros.episodes.export.rows import Job
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.senders.policy.vectors import Kind

FORMATS = ("lerobot", "act")


def export(
    collection: Collection,
    form: str,
    folder: str | Path,
    kind: Kind = "joints",
    has_images: bool = True,
    show: Callable[[float], object] = lambda _: None,
) -> list[str]:
    """The result is what the user should know of it."""
    final, episodes, remarks = check_new(folder), collection.episodes(), []
    if not episodes:
        raise TeleopError(f"{collection.folder} has no kept episode; record one")
    write = importlib.import_module(f"{__package__}.{form}").write
    draft = final.with_name(f".{final.name}.unfinished")
    with explained(final, "nothing was exported. Make room, and run this again"):
        draft.mkdir(parents=True, exist_ok=True)
        held = lock(draft)
        try:
            shutil.rmtree(made := draft / "dataset", ignore_errors=True)  # of a run that was killed
            made.mkdir()
            for done, said in enumerate(
                write(Job(collection.cell, kind, has_images, made), episodes), 1
            ):
                remarks += said
                show(done / len(episodes))
            made.rename(final)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            os.close(held)
    return remarks
