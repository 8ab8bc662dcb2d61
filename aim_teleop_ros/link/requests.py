"""The ee_state_request message, and the two commands that it can contain.

A command quotes the `t` and the `epoch` of the sender's latest ee_state. The receiver can therefore
recognise a repeated, replayed or late command by its own clock.
"""

from typing import Annotated

from msgspec import Meta, Struct

from aim_teleop_ros.link.fields import Integer63, Name, SessionId, expects
from aim_teleop_ros.link.terms import EpisodeAction

MAX_SEED = (1 << 32) - 1
_QUOTED = "the t and epoch of an ee_state"


class Command(Struct, frozen=True, omit_defaults=True):
    t: float
    epoch: str

    def is_valid_in(self, epoch: str) -> bool:
        return self.epoch == epoch


class SceneReset(Command, frozen=True):
    """Put the robot at home and the parts at their start. A `seed` of None keeps the layout."""

    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] | None = None


class EpisodeCommand(Command, frozen=True):
    action: EpisodeAction

    def is_valid_in(self, epoch: str) -> bool:
        """Only a restart voids this command, because it often follows a scene reset."""
        return self.epoch.partition("-")[0] == epoch.partition("-")[0]


class StateRequest(Struct, omit_defaults=True):
    session_id: SessionId = ""
    frame: Name = "world"
    about: Name = ""  # "drives", "joints" or "scene"; empty asks for the poses
    page: Annotated[Integer63, expects("an integer from 0")] = 0
    fresh_scene: Annotated[
        SceneReset | None, expects(f"{_QUOTED}, and any seed from 0 to {MAX_SEED}")
    ] = None
    episode: Annotated[EpisodeCommand | None, expects(f"{_QUOTED}, and an action")] = None
