"""The ranges over which multiplied episodes vary, as a scene file states them. 0 turns one off."""

from typing import Annotated

from msgspec import Meta

from aim_teleop_ros.formats import Format

_Share = Annotated[float, Meta(ge=0, le=0.9, description="a share, from 0 to 0.9")]
_Radians = Annotated[float, Meta(ge=0, le=0.5, description="radians, from 0 to 0.5")]
_Metres = Annotated[float, Meta(ge=0, le=0.05, description="metres, from 0 to 0.05")]


class Variation(Format, frozen=True):
    start: _Radians = 0.1  # of each arm joint from home
    grasp: _Metres = 0.003  # of a grasp from the demonstration's, along the fingers' faces
    grasp_turn: _Radians = 0.04  # of a grasp, about the tool's axis
    pace: _Share = 0.15
    mass: _Share = 0.25
    friction: _Share = 0.2
    disturbance: _Metres = 0.012  # by which a tool is pushed off its path
    lighting: _Share = 0.35
    colours: _Share = 0.12
    textures: bool = True
    camera: _Metres = 0.005
    camera_turn: _Radians = 0.02
