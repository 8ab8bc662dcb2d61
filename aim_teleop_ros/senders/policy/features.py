"""The feature specification, which says what a policy's observations and actions are made of.

An export stores one with its dataset. At inference the server, the user or both may give one, and
each may give only some of its fields. docs/policies.md describes them.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field, to_builtins

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.formats import Format, Version

FILE = "features.json"  # in a dataset's folder
STATE, PARTS, IMAGES = "observation.state", "observation.environment_state", "observation.images."
STATE_JOINTS, STATE_GRIPS, PROMPT = f"{STATE}.joints", f"{STATE}.grips", "prompt"
Kind = Literal["joints", "poses"]
Stated = Mapping[str, Any]  # some of the fields of `Features`, already checked

_WORD = "a name of letters, digits and _"
# A camera's name must also be valid in a topic's.
_Camera = Annotated[str, Meta(pattern=r"^[A-Za-z](_?[A-Za-z0-9]){0,63}_?\Z", description=_WORD)]
_Part = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,127}\Z", description=_WORD)]
_FEW = Meta(max_length=50, description="a list of up to 50 names")
_Pixels = Annotated[int, Meta(ge=2, le=8192, description="a whole number of pixels, 2 to 8192")]
_Keys = Annotated[str | dict[str, str], Meta(description="a feature, or keys with a feature each")]
# A policy that is run with other values than it was trained with would move the robot wrongly.
_MUST_AGREE = ("action", "angles", "grip", "fps", "names", "joints", "parts", "torso")


class PolicyError(TeleopError):
    """A fault in a policy's server or set-up, which says nothing about the policy's skill."""


class Features(Format, frozen=True, omit_defaults=False):
    """A policy's feature specification. A field that is None or empty is filled in from the robot."""

    action: Kind = "joints"
    angles: Literal["radians", "degrees"] | None = None
    grip: Literal["opening", "closure", "percent", "position"] | None = None
    fps: Annotated[float, Meta(ge=1, le=200)] = 20.0
    names: tuple[str, ...] = ()  # of the numbers in a state, and in an action
    cameras: Annotated[tuple[_Camera, ...], _FEW] = ()
    sizes: dict[str, tuple[_Pixels, _Pixels]] = field(default_factory=dict)  # width and height
    parts: Annotated[tuple[_Part, ...], _FEW] = ()
    prompt: str = ""
    actions_to_run: Annotated[int, Meta(ge=1, description="a whole number from 1")] | None = None
    request: dict[str, _Keys] = field(default_factory=dict)  # the server's keys, and their features
    channels_first: bool = False
    torso: bool = False  # whether a state and an action end with the torso's joints
    idle_arms: Annotated[tuple[Literal["L", "R"], ...], _FEW] = ()  # whose actions are ignored
    joints: tuple[str, ...] = ()  # of the arms of the robot that it is for

    @property
    def requested(self) -> list[str]:
        """The features that `request` names."""
        values = self.request.values()
        return [f for each in values for f in ([each] if isinstance(each, str) else each.values())]

    @property
    def needed_cameras(self) -> tuple[str, ...]:
        named = (each.removeprefix(IMAGES) for each in self.requested if each.startswith(IMAGES))
        return tuple(dict.fromkeys(named)) if self.request else self.cameras


class _File(Features, frozen=True):
    version: Version = 1
    dataset: Annotated[str, Meta(description="a dataset's folder, relative to this file")] = ""


def stored_form(features: Features) -> dict[str, Any]:
    """Return the content of a dataset's features.json, which names the rarer fields only if they are used."""
    fields, rare = to_builtins(features), ("torso", "idle_arms", "joints")
    return {"version": 1} | {key: each for key, each in fields.items() if key not in rare or each}


def _stated(data: Mapping[str, Any], checked: Features, source: str) -> dict[str, Any]:
    """Return the fields that `data` gives, with their values from `checked`."""
    fixed = (STATE, STATE_JOINTS, STATE_GRIPS, PARTS, PROMPT)
    for name in checked.requested:
        if name.startswith(IMAGES):
            files.convert({"cameras": [name.removeprefix(IMAGES)]}, Features, f"{source}: request")
        elif name not in fixed:
            raise TeleopError(
                f"{source}: request has {name!r}; expected {IMAGES}CAMERA, {', '.join(fixed)}"
            )
    known = (key for key in Features.__struct_fields__ if data.get(key) is not None)
    return {key: getattr(checked, key) for key in known}


def in_metadata(metadata: object) -> Stated:
    """Return the fields that a server's metadata gives. Its other keys are the server's own."""
    if not isinstance(metadata, dict):
        raise TeleopError("its metadata is not a map")
    data = {key: metadata[key] for key in Features.__struct_fields__ if key in metadata}
    return _stated(data, files.convert(data, Features, "its metadata"), "its metadata")


def _read(path: Path) -> tuple[dict[str, Any], str]:
    if os.path.isdir(path) and not os.path.exists(path := path / FILE):
        raise TeleopError(
            f"{path.parent} has no {FILE}; name a dataset that `episodes export` made, or a file "
            "that describes the policy's features"
        )
    checked = files.convert(data := files.read_data(path), _File, str(path))
    return _stated(data, checked, str(path)), checked.dataset


def read_features(path: str | Path) -> Stated:
    """Return the fields that a dataset's folder or a file gives.

    A file may name a `dataset`, whose fields then fill in those that the file leaves out.
    """
    stated, dataset = _read(path := Path(path).expanduser())
    return _read(path.parent / Path(dataset).expanduser())[0] | stated if dataset else stated


def agreed(ours: Stated, servers: Stated) -> Features:
    """Combine the user's fields with the server's. Raises `PolicyError` if they contradict."""
    for key in _MUST_AGREE:
        is_given = all(each.get(key, ()) != () for each in (ours, servers))
        if is_given and ours[key] != servers[key]:
            raise PolicyError(
                f"the policy's server says that {key} is {servers[key]}, but the features that "
                f"were given say {ours[key]}; give this policy's own features, or none"
            )
    features = Features(**{**servers, **{k: v for k, v in ours.items() if v not in ((), {}, "")}})
    if PARTS in features.requested and not features.parts:
        raise PolicyError(f"the policy's request has {PARTS}, but its features list no parts")
    return features
