"""Everything needed to build the same converter again with no other file. Ticks record it as JSON."""

import json
from typing import NamedTuple

import msgspec

from aim_teleop_ros import __version__, files
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.profile import Profile
from aim_teleop_ros.robot.urdf import parse_urdf
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.model import Outline


class Setup(NamedTuple):
    parameters: Parameters
    robot: Robot
    fixtures: tuple[Fixture, ...]
    obstacles: tuple[Shape, ...]  # convex, and in the world
    obstacle_names: tuple[str, ...] = ()  # one for each, or none
    parts: tuple[Outline, ...] = ()
    release: str = __version__  # the version of aim_teleop that ran this set-up

    def to_json(self) -> str:
        """Return the set-up as JSON.

        Bags store this text, so `from_json` must go on reading every form of it.
        """
        parts = self._asdict() | {"profile": self.robot.profile, "urdf": self.robot.urdf.text}
        del parts["robot"]  # The URDF's text already has the profile's frames in it.
        return msgspec.json.encode(parts).decode()

    @staticmethod
    def from_json(text: str, source: str) -> "Setup":
        """Return the set-up in `text`. Raises `TeleopError`, beginning with `source`, if it is damaged."""
        try:
            parts = json.loads(text)
            profile = files.convert(parts["profile"], Profile, source)
            return Setup(
                files.convert(parts["parameters"], Parameters, source),
                Robot(profile, parse_urdf(parts["urdf"], source)),
                files.convert(parts["fixtures"], tuple[Fixture, ...], source),
                msgspec.convert(parts.get("obstacles", ()), tuple[Shape, ...]),
                msgspec.convert(parts.get("obstacle_names", ()), tuple[str, ...]),
                msgspec.convert(parts.get("parts", ()), tuple[Outline, ...]),
                str(parts.get("release", "0.1.0")),
            )
        except (ValueError, KeyError, TypeError, AttributeError):
            raise TeleopError(f"{source}: the recorded parameters are damaged") from None
