"""Exporting collections. The dataset is built in a draft folder, and renamed once it is complete."""

import importlib
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from aim_teleop_ros.bags.layout import check_new
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.export.merging import merged
from aim_teleop_ros.episodes.export.rows import Job, encoder_for
from aim_teleop_ros.episodes.export.selection import Choice, Selection, Source
from aim_teleop_ros.episodes.export.splitting import split
from aim_teleop_ros.episodes.storage import explained, lock, write_json
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.senders.policy.encoding import Encoder
from aim_teleop_ros.senders.policy.features import FILE, Features, Kind, stored_form

SOURCES, VALIDATION = "sources.json", "val"


class Options(NamedTuple):
    form: str = "lerobot"  # the name of the module that writes the dataset
    kind: Kind = "joints"
    choice: Choice = Choice()
    validation: float = (
        0.0  # the share of the episodes that make a dataset of their own, within the other
    )
    cluster: str = ""  # the address of a Dask scheduler, if that is to do the work


def export(
    collections: Sequence[Collection],
    folder: str | Path,
    options: Options,
    show: Callable[[float], object] = lambda _: None,
) -> list[str]:
    """Write the dataset, and return the lines that tell the user what is in it.

    `show` is called with the fraction of the work that is done.
    """
    final, chosen = check_new(folder), merged(collections, options.choice)
    writer = importlib.import_module(f"{__package__}.{options.form}")
    encoder = _encoder(collections[0], chosen, options, writer.UNITS)
    cell, is_drawn = collections[0].cell, chosen.pictures == "drawn"
    training, apart = chosen.sources, list[Source]()
    if options.validation:
        training, apart = split(chosen.sources, options.validation)
    remarks, done, total = [], 0, len(chosen.sources)
    if with_torso := sum(each.episode.notes.drove_torso for each in chosen.sources):
        remarks.append(
            f"states and actions end with the torso's joints, which {with_torso} of the "
            f"{total} episodes drove"
        )
    draft = final.with_name(f".{final.name}.unfinished")
    with explained(final, "nothing was exported. Make room, and run this again"):
        draft.mkdir(parents=True, exist_ok=True)
        held = lock(draft)
        try:
            shutil.rmtree(made := draft / "dataset", ignore_errors=True)  # of a run that was killed
            for place, sources in [(made, training), *[(made / VALIDATION, apart)] * bool(apart)]:
                place.mkdir()
                job = Job(cell, encoder, chosen.has_parts, place, is_drawn, options.cluster)
                for said in writer.write(job, sources):
                    remarks += said
                    show((done := done + 1) / total)
                origin = {"pictures": chosen.pictures, "episodes": list(map(_origin, sources))}
                write_json(place / SOURCES, origin)
                write_json(place / FILE, stored_form(encoder.features))
            made.rename(final)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            os.close(held)
    which = "no" if chosen.pictures == "none" else chosen.pictures
    counts = [f"episodes exported to {folder}: {len(training)}, with {which} pictures"]
    if apart:
        counts.append(
            f"episodes kept apart for validation in {Path(folder, VALIDATION)}: {len(apart)}, which "
            f"is {len(apart) / total:.0%}"
        )
    return [*remarks, *chosen.remarks, *counts]


def _encoder(
    first: Collection, chosen: Selection, options: Options, units: dict[str, Any]
) -> Encoder:
    (robot, scene), notes = first.load(), [each.episode.notes for each in chosen.sources]
    # A vision policy must not be given the parts' poses.
    observes_parts = chosen.has_parts and not chosen.cameras and options.form != "act"
    tasks = {each.task for each in notes}
    features = Features(
        action=options.kind,
        torso=any(each.drove_torso for each in notes),
        fps=RATE,
        cameras=tuple(chosen.cameras),
        sizes=chosen.cameras,
        parts=tuple(scene.part_names) if observes_parts else (),
        prompt=tasks.pop() if len(tasks) == 1 else "",
        **units,
    )
    return encoder_for(features, robot)


def _origin(source: Source) -> dict[str, Any]:
    episode, trim = source.episode, source.episode.edit.trim
    return {
        "collection": episode.path.parent.name,
        "name": episode.path.name,
        "cell": episode.notes.cell,
        "seed": episode.notes.seed,
        "marks": sorted(episode.notes.flaws),
        "tags": episode.edit.tags,
        "trim": trim and (trim.start, trim.end),
    }
