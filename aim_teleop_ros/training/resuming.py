"""All that one `train` command does, in a folder from which the same command can resume it."""

import hashlib
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from aim_teleop_ros import files
from aim_teleop_ros.bags.layout import check_new
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.multiplying.whole import Source, sources_in
from aim_teleop_ros.episodes.storage import explained, lock, replace_json
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.training import rounds
from aim_teleop_ros.training.dataset import Dataset, difference_between, read_datasets
from aim_teleop_ros.training.fitting import device_name
from aim_teleop_ros.training.frames import idle_arms
from aim_teleop_ros.training.whole import Settings, Show, save, train
from aim_teleop_ros.visuomotor.model import DESIGN, UNFINISHED, Model, load_model
from aim_teleop_ros.visuomotor.rig import rig_of
from aim_teleop_ros.visuomotor.running import Policy

_PLAN = "plan.json"
_LAYOUTS, _ROUND_EFFORT = 60, 0.3  # in each round, at an effort of 1
_PATIENCE = 2.0  # times the usual episode's length, for each try in a round


class Request(NamedTuple):
    datasets: Sequence[str | Path]
    settings: Settings = Settings()
    uses_labels: bool = True
    start: str | Path = ""  # a model to train further
    demonstrations: str | Path = ""  # a collection, which the rounds multiply
    rounds: int = 0


def train_in(path: str | Path, request: Request, show: Show, say: Callable[[str], object]) -> Model:
    """Train the model in the folder `path`, which is new or was left unfinished by the same `request`.

    Raises `TeleopError` for a fault in any input.
    """
    folder = Path(os.path.abspath(os.path.expanduser(path)))
    scratch = folder / UNFINISHED
    if os.path.exists(folder / DESIGN) or not os.path.isdir(scratch):
        check_new(path)
    start = load_model(request.start) if request.start else None
    uses_labels = request.uses_labels and not (start and not start.design.is_labelled)
    dataset = read_datasets(request.datasets, uses_labels)
    if start:
        _check_start(start, request, dataset)
    teacher = _teacher(request, dataset) if request.rounds else None
    with explained(folder, "make room or name another folder, and run this again"):
        scratch.mkdir(parents=True, exist_ok=True)
        held = lock(scratch)
        try:
            is_resumed = _keep_plan(path, scratch, request, dataset, start)
            say(_opening(dataset, is_resumed))
            model = _stage(scratch / "first", dataset, request.settings, show, start)
            if teacher:
                model = _improved(model, dataset, teacher, request, scratch, show, say)
            save(model, folder)
            shutil.rmtree(scratch)
        except TeleopError:
            if not _has_checkpoints(scratch):
                shutil.rmtree(scratch)
            raise
        finally:
            os.close(held)
    return model


def _has_checkpoints(scratch: Path) -> bool:
    return any(scratch.rglob("*.safetensors"))


def _check_start(start: Model, request: Request, dataset: Dataset) -> None:
    difference = difference_between(start.features, start.design.rig, dataset)
    if not difference and (woken := {*start.features.idle_arms} - {*idle_arms(dataset)}):
        difference = f"whether arm {min(woken)} moves"
    if difference:
        raise TeleopError(
            f"{request.start} and {request.datasets[0]} differ in {difference}; train a new "
            "model, without --from"
        )


def _teacher(request: Request, dataset: Dataset) -> tuple[Collection, list[Source]]:
    """Return the demonstrations and those that can be multiplied, if they suit the dataset."""
    collection = Collection(request.demonstrations)
    if rig_of(*collection.load(), True, bool(dataset.rig.parts)) != dataset.rig:
        raise TeleopError(
            f"{request.demonstrations} has another robot, other cameras or other parts than "
            f"{request.datasets[0]}; rounds need drawn pictures, and the demonstrations that the "
            "dataset was multiplied from"
        )
    return collection, sources_in(collection, [])


def _keep_plan(
    path: str | Path, scratch: Path, request: Request, dataset: Dataset, start: Model | None
) -> bool:
    """Store what the checkpoints depend on. Return whether an earlier run had stored the same."""
    weights = safetensors.numpy.save(start.weights) if start else b""
    plan = {
        "dataset": dataset.digest,
        "--seed": request.settings.seed,
        "--effort": request.settings.effort,
        "--no-labels": not dataset.rig.parts,
        "--from": hashlib.sha256(weights).hexdigest(),
    }
    if not _has_checkpoints(scratch):
        replace_json(scratch / _PLAN, plan)
        return False
    stored = files.load(scratch / _PLAN, dict[str, object])
    if changed := next((key for key in plan if stored.get(key) != plan[key]), ""):
        raise TeleopError(
            f"{path} was begun with another {changed}; run that command again to finish it, or "
            "name a new folder"
        )
    return True


def _opening(dataset: Dataset, is_resumed: bool) -> str:
    frames = sum(len(each.states) for each in dataset.episodes)
    labels = "with true poses as labels" if dataset.rig.parts else "with no labels"
    corrected = sum(each.is_correction.any() for each in dataset.episodes)
    return (
        f"{'resuming' if is_resumed else 'training'} on {device_name()}: "
        f"{len(dataset.episodes)} episodes of {frames} frames in all, {labels}"
        + f"; {corrected} have take-overs" * bool(corrected)
        + f"; {dataset.held_out} more have test seeds, and are left out" * bool(dataset.held_out)
    )


def _stage(
    folder: Path, dataset: Dataset, settings: Settings, show: Show, start: Model | None
) -> Model:
    if not (folder / DESIGN).exists():
        folder.mkdir(exist_ok=True)
        save(train(dataset, settings, folder, show, start), folder)
    return load_model(folder)


def _improved(
    model: Model,
    dataset: Dataset,
    teacher: tuple[Collection, list[Source]],
    request: Request,
    scratch: Path,
    show: Show,
    say: Callable[[str], object],
) -> Model:
    """Return the model after each round, in which it is trained further on all the data so far."""
    seed, effort = request.settings
    seconds = _PATIENCE * float(np.median([len(each.states) for each in dataset.episodes])) / RATE
    used, layouts = [*model.design.seeds], max(2, round(_LAYOUTS * effort))
    for number in range(1, request.rounds + 1):
        folder, seeds = scratch / f"round_{number}", rounds.new_seeds(used, layouts)
        used.append((seeds[0], seeds[-1]))

        def told(stage: str, share: float, number: int = number) -> None:
            show(f"round {number}, {stage}", share)

        outcome = rounds.correct(Policy("the model", model), *teacher, seeds, seconds, folder, told)
        say(
            f"round {number}: {outcome.tried - outcome.failed} of {outcome.tried} training layouts "
            f"succeeded, and the failures gave {outcome.episodes} episodes"
        )
        if outcome.episodes:
            more = read_datasets([folder / rounds.DATASET], bool(dataset.rig.parts))
            dataset = replace(dataset, episodes=dataset.episodes + more.episodes)
            settings = Settings(seed + number, effort * _ROUND_EFFORT)
            model = _stage(folder / "model", dataset, settings, told, model)
    return model
