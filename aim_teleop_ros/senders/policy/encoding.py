"""Builds a policy's observations and reads its actions, for an export and for inference alike.

A state or an action is a row of numbers. Each arm has its joints or its tool's pose, and then its
grip. The torso's joints may follow. A plain row is in metres and radians, with grips from 0 to 1; an
encoded one is in the units of the feature specification.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from PIL import Image, ImageOps

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot.model import Stroke
from aim_teleop_ros.senders.hands import SIDES
from aim_teleop_ros.senders.policy.features import (
    IMAGES,
    PARTS,
    PROMPT,
    STATE,
    STATE_GRIPS,
    STATE_JOINTS,
    Features,
    PolicyError,
)
from aim_teleop_ros.senders.policy.vectors import POSE_NAMES, pose_numbers
from aim_teleop_ros.twin.telemetry import JOINTS as SO101_MOTORS


class ArmLayout(NamedTuple):
    joints: Sequence[str]
    stroke: Stroke | None  # None for an arm with no gripper


class ArmState(NamedTuple):
    joints: Sequence[float]
    tool: Callable[[], Pose]  # in the world; it is called only for `poses`
    grip: float


def _is_so101(arm: ArmLayout) -> bool:
    """Return whether the joints have LeRobot's names, with or without a prefix such as `left_`."""
    motors = SO101_MOTORS[:-1]
    return len(arm.joints) == len(motors) and all(map(str.endswith, arm.joints, motors))


def _grip_ends(unit: str | None, stroke: Stroke | None) -> tuple[float, float]:
    """Return the encoded values of a grip of 0 and a grip of 1."""
    shut, closed, opened, widest = stroke or Stroke(0.0, 0.0, 1.0, 1.0)
    if unit == "percent":  # LeRobot's 0 to 100 spans the servo's whole range, and not our travel.
        return 100 * (closed - shut) / (widest - shut), 100 * (opened - shut) / (widest - shut)
    if unit == "position":
        return closed, opened
    return (1.0, 0.0) if unit == "closure" else (0.0, 1.0)


class Encoder:
    """A feature specification, applied to one robot.

    Unspecified units default to LeRobot's for an SO-101's joints, and otherwise to metres and
    radians. `torso_joints` are always in metres and radians, and are used only if the specification
    has `torso`. Raises `PolicyError` if the specification is for another robot.

    Attributes:
        features: The specification, with its units and names filled in.
        columns: The columns of each arm in a row. The last of them is its grip.
        torso_columns: The column of each of the torso's joints; empty if a row has none.
        scale: The encoded size of one plain unit, for each column.
    """

    def __init__(
        self, features: Features, arms: Mapping[str, ArmLayout], torso_joints: Sequence[str] = ()
    ) -> None:
        has_joints = features.action == "joints"
        is_lerobots = has_joints and all(map(_is_so101, arms.values()))
        angles = features.angles or ("degrees" if is_lerobots else "radians")
        grip = features.grip or ("percent" if is_lerobots else "opening")
        per_unit = math.degrees(1.0) if has_joints and angles == "degrees" else 1.0
        names, scale, offset = list[str](), list[float](), list[float]()
        self.columns: dict[str, slice] = {}
        for arm_id, arm in arms.items():
            side = f"{SIDES[arm_id].lower()}_" * (len(arms) > 1)
            own = [f"{name}.pos" for name in arm.joints]
            own = own if has_joints else [f"{side}tool.{name}" for name in POSE_NAMES]
            closed, opened = _grip_ends(grip, arm.stroke)
            self.columns[arm_id] = slice(len(names), len(names) + len(own) + 1)
            names += [*own, f"{side}gripper.pos"]
            scale += [per_unit] * len(own) + [opened - closed]
            offset += [0.0] * len(own) + [closed]
        joints = tuple(name for arm in arms.values() for name in arm.joints)
        if features.joints and features.joints != joints:
            raise PolicyError(
                f"the policy is for another robot: its joints are {_brief(features.joints)}, but "
                f"this robot's are {_brief(joints)}; run it on the robot that it was trained for"
            )
        if features.torso and not torso_joints:
            raise PolicyError(
                "the policy moves a torso, but the robot's profile has no torso group; run it with "
                "the profile that it was trained for"
            )
        self.torso_columns: dict[str, int] = {}
        for joint in torso_joints if features.torso else ():
            self.torso_columns[joint] = len(names)
            names.append(f"{joint}.pos")
            scale.append(1.0)
            offset.append(0.0)
        if features.names and features.names != tuple(names):
            raise PolicyError(
                f"the policy is for another robot: its numbers are {_brief(features.names)}, but "
                f"this robot's are {_brief(names)}; run it on the robot that it was trained for"
            )
        self.features = structs.replace(features, angles=angles, grip=grip, names=tuple(names))
        self.scale, self._offset = np.array(scale), np.array(offset)

    def row(self, arms: Mapping[str, ArmState], torso: Mapping[str, float]) -> np.ndarray:
        """Return the encoded state or action. `torso` has positions by joint."""
        plain: list[float] = []
        for arm in (arms[arm_id] for arm_id in self.columns):
            plain += arm.joints if self.features.action == "joints" else pose_numbers(arm.tool())
            plain.append(arm.grip)
        plain += (torso[joint] for joint in self.torso_columns)
        return (np.array(plain) * self.scale + self._offset).astype(np.float32)

    def decoded(self, rows: np.ndarray) -> np.ndarray:
        """Return encoded states or actions as plain ones."""
        return (rows - self._offset) / self.scale

    def picture(self, camera: str, picture: np.ndarray) -> np.ndarray:
        """Return `picture` at the camera's size: trimmed by a row or column, or scaled and cropped."""
        width, height = self.features.sizes.get(camera) or picture.shape[1::-1]
        if 0 <= picture.shape[0] - height <= 1 and 0 <= picture.shape[1] - width <= 1:
            return np.ascontiguousarray(picture[:height, :width])
        return np.asarray(ImageOps.fit(Image.fromarray(picture), (width, height)))

    def observation(
        self,
        arms: Mapping[str, ArmState],
        torso: Mapping[str, float],
        parts: Mapping[str, Pose],
        pictures: Mapping[str, np.ndarray],
    ) -> dict[str, np.ndarray]:
        """Return one frame's features, under the keys that they have in a dataset."""
        return {
            STATE: self.row(arms, torso),
            PARTS: part_row(self.features.parts, parts),
            **{f"{IMAGES}{name}": self.picture(name, each) for name, each in pictures.items()},
        }

    def request(self, observation: Mapping[str, np.ndarray], prompt: str) -> dict[str, Any]:
        """Return the message for the server: the observation under its keys, and the prompt."""
        found: dict[str, Any] = {**observation, PROMPT: prompt}
        if self.features.channels_first:
            found |= {k: np.moveaxis(v, 2, 0) for k, v in found.items() if k.startswith(IMAGES)}
        if not self.features.request:
            return found
        grips = [each.stop - 1 for each in self.columns.values()]
        found |= {STATE_JOINTS: np.delete(found[STATE], grips), STATE_GRIPS: found[STATE][grips]}
        # An openpi server uses its own default prompt only if the request has none.
        return ({PROMPT: prompt} if prompt else {}) | {
            key: found[each] if isinstance(each, str) else {k: found[v] for k, v in each.items()}
            for key, each in self.features.request.items()
        }


def part_row(names: Sequence[str], parts: Mapping[str, Pose]) -> np.ndarray:
    """Return the poses of the parts with those names, one after another."""
    return np.array([x for name in names for x in pose_numbers(parts[name])], np.float32)


def _brief(names: Sequence[str]) -> str:
    return f"the {len(names)} from {names[0][:40]} to {names[-1][:40]}"
