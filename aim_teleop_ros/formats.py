"""Types that this project's file formats share. `files.load` checks a file against a format."""

import math
from typing import Annotated

from msgspec import Meta, Struct

Version = Annotated[int, Meta(ge=1, le=1, description="1, the only version so far")]
Metres = Annotated[float, Meta(ge=-10, le=10, description="metres, from -10 to 10")]
Radians = Annotated[
    float, Meta(ge=-math.tau, le=math.tau, description="radians, from -6.28 to 6.28")
]
Point = tuple[Metres, Metres, Metres]


class Format(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of every section in a file. An unknown key in a section is an error."""
