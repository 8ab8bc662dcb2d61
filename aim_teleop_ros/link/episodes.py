"""How the episodes stand, as the receiver and the pages tell it."""

from msgspec import Struct


class Episodes(Struct, frozen=True):
    recording: bool
    kept: int
    can_undo: bool
    notice: str = ""  # of what happened unasked

    @property
    def words(self) -> str:
        doing = f"Recording episode {self.kept + 1}" if self.recording else f"{self.kept} kept"
        return ". ".join(filter(None, (doing, self.notice)))
