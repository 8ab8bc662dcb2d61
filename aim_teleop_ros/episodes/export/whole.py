"""Exports a collection. The dataset is made beside its folder, and gets that name once it is whole."""

import importlib
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from collections.abc import Collection as Several
from pathlib import Path
from typing import Any

import msgspec

from aim_teleop_ros.bags.layout import check_new
from aim_teleop_ros.episodes.collection import Collection, explained, lock, write_json
from aim_teleop_ros.episodes.export.rows import Episode, Job, encoder_for
from aim_teleop_ros.episodes.export.selection import Selection, select
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.senders.policy.features import FILE, Features, Kind

FORMATS = ("lerobot", "act")
SOURCES = "sources.json"
_PICTURES = {
    "real": "with real pictures",
    "drawn": "with drawn pictures",
    "none": "with no pictures",
}


def _features(
    kind: Kind,
    chosen: Selection,
    parts: Sequence[str],
    episodes: Sequence[Episode],
    units: Mapping[str, Any],
) -> Features:
    tasks = {notes.task for _, notes in episodes}
    return Features(
        action=kind,
        fps=RATE,
        cameras=tuple(chosen.cameras),
        sizes=chosen.cameras,
        parts=tuple(parts),
        prompt=tasks.pop() if len(tasks) == 1 else "",
        **units,
    )


def export(
    collection: Collection,
    form: str,
    folder: str | Path,
    kind: Kind = "joints",
    has_images: bool = True,
    show: Callable[[float], object] = lambda _: None,
    include: Several[str] = (),
    pictures: str = "",
) -> list[str]:
    """Write the dataset, and return the lines that tell the user what is in it.

    `include` and `pictures` choose the episodes, as in `select`.
    """
    final, chosen = check_new(folder), select(collection, include, has_images, pictures)
    episodes, remarks = [(path, collection.notes(path)) for path in chosen.episodes], []
    writer, (robot, scene) = importlib.import_module(f"{__package__}.{form}"), collection.load()
    # A policy that sees must not be told where the parts are.
    parts = scene.part_names if chosen.has_parts and not chosen.cameras and form != "act" else ()
    encoder = encoder_for(robot, _features(kind, chosen, parts, episodes, writer.UNITS))
    draft = final.with_name(f".{final.name}.unfinished")
    with explained(final, "nothing was exported. Make room, and run this again"):
        draft.mkdir(parents=True, exist_ok=True)
        held = lock(draft)
        try:
            shutil.rmtree(made := draft / "dataset", ignore_errors=True)  # of a run that was killed
            made.mkdir()
            job = Job(collection.cell, encoder, chosen.has_parts, made)
            for done, said in enumerate(writer.write(job, episodes), 1):
                remarks += said
                show(done / len(episodes))
            sources = [{"name": path.name, "marks": sorted(each.flaws)} for path, each in episodes]
            write_json(
                made / SOURCES,
                {"cell": collection.identity, "pictures": chosen.pictures, "episodes": sources},
            )
            write_json(made / FILE, {"version": 1, **msgspec.to_builtins(encoder.features)})
            made.rename(final)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            os.close(held)
    total = f"episodes exported to {folder}: {len(episodes)}, {_PICTURES[chosen.pictures]}"
    return [*remarks, *chosen.remarks, total]
