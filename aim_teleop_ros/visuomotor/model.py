"""A trained model: its files, and the actions that it computes from one observation.

A model is a folder of JSON and safetensors, so loading one runs no code from it.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import safetensors.numpy
from msgspec import Meta
from PIL import Image

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError, printable
from aim_teleop_ros.formats import Format, Point, Version
from aim_teleop_ros.senders.policy.features import FILE as FEATURES
from aim_teleop_ros.senders.policy.features import IMAGES, STATE, Features, read_features
from aim_teleop_ros.visuomotor import coding, networks
from aim_teleop_ros.visuomotor.networks import HEIGHT, WIDTH, Shapes
from aim_teleop_ros.visuomotor.rig import Rig
from aim_teleop_ros.visuomotor.tools import Tools

DESIGN, WEIGHTS, UNFINISHED = "model.json", "weights.safetensors", "unfinished"
CONTROLLER, MEAN, SCALE = "controller", "inputs/mean", "inputs/scale"
Crop = tuple[int, int, int, int]  # left, top, right and bottom, in pixels
_Count = Annotated[int, Meta(ge=1, le=64)]


class Design(Format, frozen=True, omit_defaults=False):
    """The content of model.json, which with the features decides the shape of every weight."""

    rig: Rig
    crops: Annotated[dict[str, Crop], Meta(min_length=1)]  # the part of each picture that is used
    bodies: Annotated[tuple[_Count, ...], Meta(min_length=1, max_length=64)]  # keypoints on each
    # What the keypoints were taught, which further training keeps: the points in the parts' frames,
    # and for each camera and part, the rows of the rotation in which that part is usually seen.
    landmarks: tuple[Point, ...] = ()
    orientations: tuple[Point, ...] = ()
    seeds: tuple[tuple[int, int], ...] = ()  # the first and last of each run of layouts trained on
    version: Version = 1

    @property
    def is_labelled(self) -> bool:
        """Whether the keypoints were taught from true poses. If not, they have no expected error."""
        return bool(self.rig.parts)


def detector_of(camera: str) -> str:
    return f"detector.{camera}"


def section(weights: Mapping[str, np.ndarray], name: str) -> dict[str, np.ndarray]:
    """Return the weights of the network `name`, without that prefix."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): w for key, w in weights.items() if key.startswith(prefix)}


def cropped(picture: Image.Image, crop: Crop) -> np.ndarray:
    """Return the detector's view of `picture`."""
    return np.asarray(picture.resize((WIDTH, HEIGHT), Image.Resampling.BOX, crop))


def moving_arms(rig: Rig, features: Features) -> list[int]:
    return [n for n, arm in enumerate(rig.arms) if arm not in features.idle_arms]


@dataclass(frozen=True)
class Model:
    design: Design
    features: Features
    weights: dict[str, np.ndarray]

    def answer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Return the reply to one observation: its `actions`, and each camera's `keypoints`."""
        design, moving = self.design, moving_arms(self.design.rig, self.features)
        state = _checked(request, STATE, (len(self.features.names),)).astype(np.float32)
        found = {camera: self._keypoints(camera, request) for camera in design.crops}
        tools = Tools.of(state[None], len(design.rig.arms))
        inputs = coding.inputs_of(tools.only(moving), np.stack([[*found.values()]]), design.bodies)
        inputs = (inputs - self.weights[MEAN]) / self.weights[SCALE]
        outputs = networks.control(section(self.weights, CONTROLLER), inputs)[0]
        targets = coding.targets_of(tools.only(moving).at(0), outputs)
        every = tools.at(np.zeros(len(targets.grip), int))._replace(torso=targets.torso)
        for whole, part in zip(every[:3], targets[:3], strict=True):
            whole[:, moving] = part
        shown = {camera: self._in_picture(camera, each) for camera, each in found.items()}
        return {"actions": every.rows().astype(np.float32), "keypoints": shown}

    def _keypoints(self, camera: str, request: Mapping[str, Any]) -> np.ndarray:
        picture = _checked(request, IMAGES + camera, (*self.features.sizes[camera][::-1], 3))
        view = cropped(Image.fromarray(picture.astype(np.uint8)), self.design.crops[camera])
        weights = section(self.weights, detector_of(camera))
        keypoints = networks.tally(networks.vote(weights, networks.patches_of(view)))[0]
        keypoints[:, 2] *= self.design.is_labelled
        return keypoints

    def _in_picture(self, camera: str, keypoints: np.ndarray) -> np.ndarray:
        """Return rows of x and y, as shares of the whole picture, and confidence."""
        corner, opposite = np.reshape(self.design.crops[camera], (2, 2))
        pixels = corner + keypoints[:, :2] / (WIDTH, HEIGHT) * (opposite - corner)
        shares = pixels / self.features.sizes[camera]
        return np.column_stack([shares, coding.confidence(keypoints)]).astype(np.float32)


def _checked(request: Mapping[str, Any], key: str, shape: tuple[int, ...]) -> np.ndarray:
    if key not in request or np.shape(request[key]) != shape:
        raise TeleopError(f"the model needs {key}, with the shape {shape}")
    return np.asarray(request[key])


def shapes_of(design: Design, features: Features) -> Shapes:
    """Return the shape of each of a model's weights."""
    moving, points = moving_arms(design.rig, features), sum(design.bodies)
    tools = Tools.of(np.zeros((1, len(features.names))), len(design.rig.arms)).only(moving)
    keypoints = np.zeros((1, len(design.crops), points, 3))
    inputs = coding.inputs_of(tools, keypoints, design.bodies).shape[1]
    outputs = coding.output_count(len(moving), tools.torso.shape[1])
    parts = {detector_of(each): networks.detector_shapes(points) for each in design.crops}
    parts[CONTROLLER] = networks.controller_shapes(inputs, outputs)
    shapes = {f"{name}/{key}": shape for name in parts for key, shape in parts[name].items()}
    return shapes | {MEAN: (inputs,), SCALE: (inputs,)}


def load_model(path: str | Path) -> Model:
    """Return the model in the folder `path`. Raises `TeleopError` unless it is whole."""
    folder = Path(os.path.expanduser(path))
    if not os.path.isfile(folder / DESIGN):
        if os.path.isdir(folder / UNFINISHED):
            raise TeleopError(f"{path} is not fully trained; run its `train` command again")
        raise TeleopError(
            f"{path} is not a model, as it has no {DESIGN}; name a folder that `train` made, or a "
            "policy server's ws://HOST:PORT"
        )
    design, features = files.load(folder / DESIGN, Design), Features(**read_features(folder))
    try:
        _check_agreement(design, features)
        weights = safetensors.numpy.load_file(folder / WEIGHTS)
        if {key: each.shape for key, each in weights.items()} != shapes_of(design, features):
            raise ValueError(f"{WEIGHTS} does not fit {DESIGN}")
        if not all(w.dtype == np.float32 and np.isfinite(w).all() for w in weights.values()):
            raise ValueError(f"{WEIGHTS} has numbers that are not finite 32-bit floats")
    except (OSError, TypeError, ValueError, safetensors.SafetensorError) as error:
        problem = printable(str(error))
        raise TeleopError(f"{path} is damaged ({problem}); copy it again, or train again") from None
    return Model(design, features, weights)


def _check_agreement(design: Design, features: Features) -> None:
    fits = features.action == "poses" and features.grip == "opening" and not features.request
    fits &= {*design.crops} == {*features.cameras} <= {*features.sizes}
    fits &= len(features.names) >= 10 * len(design.rig.arms) > 0
    if not (fits and moving_arms(design.rig, features)):
        raise ValueError(f"{FEATURES} does not fit {DESIGN}")
    for camera, (left, top, right, bottom) in design.crops.items():
        width, height = features.sizes[camera]
        if not (0 <= left < right <= width and 0 <= top < bottom <= height):
            raise ValueError(f"the crop of {camera} is not within its picture")
