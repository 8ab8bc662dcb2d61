"""Exporting a collection. The dataset is built in a draft folder, and renamed once it is complete."""

import importlib
import os
import shutil
from collections.abc import Callable
from collections.abc import Collection as Several
from pathlib import Path

from aim_teleop_ros.bags.layout import check_new
from aim_teleop_ros.episodes.collection import Collection, explained, lock, write_json
from aim_teleop_ros.episodes.export.rows import Job
from aim_teleop_ros.episodes.export.selection import select
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.senders.policy.encoding import ArmLayout, Encoder
from aim_teleop_ros.senders.policy.features import FILE, Features, Kind, stored_form

SOURCES = "sources.json"


def export(
    collection: Collection,
    form: str,
    folder: str | Path,
    kind: Kind = "joints",
    has_images: bool = True,
    show: Callable[[float], object] = lambda _: None,
    include: Several[str] = (),
    pictures: str = "",
    cluster: str = "",
) -> list[str]:
    """Write the dataset, and return the lines that tell the user what is in it.

    `include` and `pictures` choose the episodes, as in `select`. `cluster` is a Dask scheduler's address.
    """
    final, chosen = check_new(folder), select(collection, include, has_images, pictures)
    episodes, remarks = [(path, collection.notes(path)) for path in chosen.episodes], []
    writer, (robot, scene) = importlib.import_module(f"{__package__}.{form}"), collection.load()
    # A vision policy must not be given the parts' poses.
    parts = scene.part_names if chosen.has_parts and not chosen.cameras and form != "act" else ()
    tasks = {notes.task for _, notes in episodes}
    with_torso = sum(notes.drove_torso for _, notes in episodes)
    if with_torso:
        remarks.append(
            f"states and actions end with the torso's joints, which {with_torso} of the "
            f"{len(episodes)} episodes drove"
        )
    features = Features(
        action=kind,
        torso=bool(with_torso),
        fps=RATE,
        cameras=tuple(chosen.cameras),
        sizes=chosen.cameras,
        parts=tuple(parts),
        prompt=tasks.pop() if len(tasks) == 1 else "",
        **writer.UNITS,
    )
    arms = {key: ArmLayout(arm.joints, robot.stroke(key)) for key, arm in robot.arms.items()}
    encoder = Encoder(features, arms, robot.torso_joints)
    draft = final.with_name(f".{final.name}.unfinished")
    with explained(final, "nothing was exported. Make room, and run this again"):
        draft.mkdir(parents=True, exist_ok=True)
        held = lock(draft)
        try:
            shutil.rmtree(made := draft / "dataset", ignore_errors=True)  # of a run that was killed
            made.mkdir()
            job = Job(collection.cell, encoder, chosen.has_parts, made, cluster)
            for done, said in enumerate(writer.write(job, episodes), 1):
                remarks += said
                show(done / len(episodes))
            sources = [{"name": path.name, "marks": sorted(each.flaws)} for path, each in episodes]
            origin = {"cell": collection.identity, "pictures": chosen.pictures, "episodes": sources}
            write_json(made / SOURCES, origin)
            write_json(made / FILE, stored_form(encoder.features))
            made.rename(final)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            os.close(held)
    which = "no" if chosen.pictures == "none" else chosen.pictures
    total = f"episodes exported to {folder}: {len(episodes)}, with {which} pictures"
    return [*remarks, *chosen.remarks, total]
