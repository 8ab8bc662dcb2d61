"""Trains a model in its folder: first the detectors, and then the controller on their keypoints."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from msgspec import structs

from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.episodes.storage import replace_json, sync, write_json
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.senders.policy.features import FILE as FEATURES
from aim_teleop_ros.senders.policy.features import Features, stored_form
from aim_teleop_ros.training import detecting, landmarks, pictures
from aim_teleop_ros.training.dataset import Dataset
from aim_teleop_ros.training.examples import Examples, targets
from aim_teleop_ros.training.fitting import Fit, generator, initial_weights, run_fits
from aim_teleop_ros.training.frames import NO_ARM, Frames, Poses, frames_of, idle_arms
from aim_teleop_ros.training.landmarks import ON_PART, ON_TOOL, Landmarks, View
from aim_teleop_ros.visuomotor import coding, networks
from aim_teleop_ros.visuomotor.model import (
    CONTROLLER,
    DESIGN,
    MEAN,
    SCALE,
    WEIGHTS,
    Crop,
    Design,
    Model,
    detector_of,
    section,
    shapes_of,
)
from aim_teleop_ros.visuomotor.networks import Array, Weights

Show = Callable[[str, float], object]  # is given a stage's description and the share that is done
_DETECTOR_STEPS, _CONTROLLER_STEPS = 5000, 8000  # at an effort of 1
_EFFORT_FOR_ALL_PICTURES = 0.5
_BATCH, _RATE = 512, 0.01
_FURTHER_PACE = 0.4  # of the learning rates, for a model that has been trained before
_FREE_KEYPOINTS = 12  # for each camera, without labels
_MOST_FOR_CROPS = 100_000  # frames
_ACTIONS_TO_RUN = 4
_LEAST_SPREAD = 0.05  # of an input, so that one which hardly varies is not magnified


class Settings(NamedTuple):
    seed: int = 0
    effort: float = 1.0  # multiplies the number of steps


def train(
    dataset: Dataset, settings: Settings, scratch: Path, show: Show, start: Model | None = None
) -> Model:
    """Return a model of `dataset`, trained from random weights or further from `start`.

    Checkpoints are kept in `scratch`, and a second call with the same arguments continues from them.
    """
    features = start.features if start else _features(dataset)
    frames = frames_of(dataset, features)
    design = start.design if start else _design(dataset, features, frames)
    marks = landmarks_of(dataset, features, design) if design.is_labelled else None
    seeds = _merged([*design.seeds, *((each.seed, each.seed) for each in dataset.episodes)])
    weights = start.weights if start else _random_weights(design, features, settings.seed)
    model = Model(structs.replace(design, seeds=seeds), features, weights)
    pace = _FURTHER_PACE if start else 1.0

    def fitted(stage: str, fits: Sequence[Fit]) -> list[dict[str, np.ndarray]]:
        def tell(share: float, loss: float) -> None:
            show(stage if np.isnan(loss) else f"{stage} (loss {loss:.2f})", share)

        return run_fits(fits, settings.seed, scratch, tell)

    told = partial(show, "the pictures")
    share = settings.effort / _EFFORT_FOR_ALL_PICTURES
    rows, views, pixels = pictures.sample(
        dataset, frames, design.crops, marks, share, settings.seed, told
    )
    views = {detector_of(camera): each for camera, each in views.items()}
    steps = max(1, round(settings.effort * _DETECTOR_STEPS))
    if pixels is not None:
        fits = [
            detecting.labelled_fit(
                name, section(weights, name), views[name], pixels[:, n], steps, pace
            )
            for n, name in enumerate(views)
        ]
        for name, own in zip(views, fitted("the detectors", fits), strict=True):
            weights = weights | _prefixed(name, own)
    else:
        fit = _unlabelled_fit(model, frames, rows, views, settings.seed, steps, pace)
        (own,) = fitted("the detectors", [fit])
        weights = weights | {key: each for key, each in own.items() if key in weights}
    found = np.stack(
        [detecting.detect(section(weights, n), views.pop(n)) for n in [*views]], axis=1
    )
    if pixels is None:
        found[..., 2] = 0.0
    else:
        found[..., :2] -= pixels
    examples = Examples(frames, rows, found, design.bodies, marks)
    if not start:
        weights |= _scales(examples.draw(16 * _BATCH, generator(settings.seed, SCALE))[0])
    steps = max(1, round(settings.effort * _CONTROLLER_STEPS))
    (own,) = fitted("the controller", [_controller_fit(weights, examples, steps, pace)])
    return replace(model, weights=weights | _prefixed(CONTROLLER, own))


def _features(dataset: Dataset) -> Features:
    """Return the model's features. It does without the cameras that an idle arm carries."""
    idle, every = idle_arms(dataset), dataset.features.cameras
    cameras = tuple(name for name in every if _carrier(dataset, name) not in idle) or every
    return structs.replace(
        dataset.features,
        cameras=cameras,
        sizes={name: dataset.features.sizes[name] for name in cameras},
        idle_arms=idle,
        joints=tuple(name for arm in dataset.rig.arms.values() for name in arm),
        actions_to_run=_ACTIONS_TO_RUN,
    )


def _carrier(dataset: Dataset, camera: str) -> str | None:
    """Return the id of the arm that carries a drawn camera, if one does."""
    mount = dataset.rig.cameras.get(camera)
    return loaded(dataset.cell)[0].arm_moving(mount.frame) if mount else None


def _design(dataset: Dataset, features: Features, frames: Frames) -> Design:
    """Return a new model's design. With labels, each picture is cropped to where the parts appear."""
    rig, whole = dataset.rig, {name: (0, 0, *size) for name, size in features.sizes.items()}
    if not rig.parts:
        return Design(rig, whole, (_FREE_KEYPOINTS,))
    marks = landmarks.choose(
        frames, loaded(dataset.cell)[1].parts, _views(dataset, features, whole)
    )
    tools = (len(ON_TOOL),) * frames.states.grip.shape[1]
    rows = np.arange(0, len(frames), 1 + len(frames) // _MOST_FOR_CROPS)
    poses = Poses(*frames.states.at(rows)[:2]), frames.parts.at(rows), frames.cameras.at(rows)
    pixels = marks.pixels(*poses)[:, :, sum(tools) :]
    sizes = enumerate(features.sizes.items())
    crops = {name: landmarks.crop_around(pixels[:, n], size) for n, (name, size) in sizes}
    bodies = tools + (ON_PART,) * len(rig.parts)
    return Design(rig, crops, bodies, _points(marks.on_parts), _points(marks.usual))


def _points(numbers: np.ndarray) -> tuple[Vector, ...]:
    return tuple(map(tuple, numbers.reshape(-1, 3).astype(float).round(5).tolist()))


def _views(dataset: Dataset, features: Features, crops: Mapping[str, Crop]) -> list[View]:
    moving = (arm for arm in dataset.rig.arms if arm not in features.idle_arms)
    indices: dict[str | None, int] = {arm: n for n, arm in enumerate(moving)}
    return [
        View.of(dataset.rig.cameras[name], crop, indices.get(_carrier(dataset, name), NO_ARM))
        for name, crop in crops.items()
    ]


def landmarks_of(dataset: Dataset, features: Features, design: Design) -> Landmarks:
    views, parts = _views(dataset, features, design.crops), loaded(dataset.cell)[1].parts
    on_parts = np.array(design.landmarks, np.float32).reshape(len(parts), ON_PART, 3)
    usual = np.array(design.orientations, np.float32).reshape(len(views), len(parts), 3, 3)
    return Landmarks(views, parts, on_parts, usual)


def _merged(runs: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """Return the fewest runs, each a first and a last seed, that hold the same seeds as `runs`."""
    found: list[tuple[int, int]] = []
    for first, last in sorted(runs):
        if found and first <= found[-1][1] + 1:
            first, last = found[-1][0], max(last, found.pop()[1])
        found.append((first, last))
    return tuple(found)


def _prefixed(name: str, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{name}/{key}": each for key, each in weights.items()}


def _random_weights(design: Design, features: Features, seed: int) -> dict[str, np.ndarray]:
    return initial_weights(shapes_of(design, features), generator(seed, WEIGHTS))


def _scales(inputs: np.ndarray) -> dict[str, np.ndarray]:
    return {MEAN: inputs.mean(axis=0), SCALE: np.maximum(inputs.std(axis=0), _LEAST_SPREAD)}


def _unlabelled_fit(
    model: Model,
    frames: Frames,
    rows: np.ndarray,
    views: Mapping[str, np.ndarray],
    seed: int,
    steps: int,
    pace: float,
) -> Fit:
    now = frames.states.at(rows)
    states, outputs = (
        coding.state_inputs(now),
        coding.outputs_of(now, targets(frames, rows, coding.KNOTS)),
    )
    scales = _scales(states)
    inputs = states.shape[1] + 2 * _FREE_KEYPOINTS * len(views)
    shapes = networks.controller_shapes(inputs, outputs.shape[1])
    weights = _prefixed(detecting.HEAD, initial_weights(shapes, generator(seed, detecting.HEAD)))
    for name in views:
        weights |= _prefixed(name, section(model.weights, name))
    chances = frames.weight[rows] / frames.weight[rows].sum()
    examples = (states - scales[MEAN]) / scales[SCALE], outputs, chances
    return detecting.unlabelled_fit(weights, views, examples, steps, pace)


def _controller_loss(weights: Weights, inputs: Array, outputs: Array) -> Array:
    return jnp.abs(networks.control(weights, inputs, jnp) - outputs).mean()


def _controller_fit(weights: Weights, examples: Examples, steps: int, pace: float) -> Fit:
    def batch(chance: np.random.Generator) -> Sequence[np.ndarray]:
        inputs, outputs = examples.draw(_BATCH, chance)
        return (inputs - weights[MEAN]) / weights[SCALE], outputs

    own = section(weights, CONTROLLER)
    return Fit(CONTROLLER, own, _controller_loss, batch, steps, pace * _RATE)


def save(model: Model, folder: Path) -> None:
    """Write the model's files. The one that marks the folder as a model comes last."""
    (folder / WEIGHTS).write_bytes(safetensors.numpy.save(model.weights))
    write_json(folder / FEATURES, stored_form(model.features))
    sync(folder / WEIGHTS, folder / FEATURES)
    replace_json(folder / DESIGN, model.design)
