"""The joint reference before drive compensation, which is what a demonstration stores as its action."""

import functools
import json
from typing import NamedTuple

from aim_teleop_ros.link.terms import Driver


class Reference(NamedTuple):
    joints: dict[str, float]  # the commanded ones
    modes: list[str]  # for each arm; empty for one that holds
    driver: str  # a `Driver`; empty while no arm follows
    forces: list[float]  # N that each arm bears; empty if the drives are not known


@functools.lru_cache(maxsize=8)
def driver_of(inputs: str) -> str:
    """Return the `Driver` that a packet's `inputs` name or imply."""
    try:
        said = json.loads(inputs)
    except (ValueError, RecursionError):
        said = None
    said = said if isinstance(said, dict) else {}
    unnamed = Driver.SCRIPT if said.get("scripted") else Driver.PERSON
    return str(said["driver"] if said.get("driver") in tuple(Driver) else unnamed)
