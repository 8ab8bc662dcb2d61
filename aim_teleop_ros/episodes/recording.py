"""Starting, keeping and discarding episodes, from a stream of serialised messages."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.bags.writing import BagWriter
from aim_teleop_ros.episodes.collection import OpenCollection, task_of
from aim_teleop_ros.episodes.edits import DISCARDED, KEPT, number_of
from aim_teleop_ros.episodes.monitor import Monitor
from aim_teleop_ros.episodes.notes import VERSION, Draw, Notes, Turn
from aim_teleop_ros.episodes.trimming import SHORTEST
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.episodes import Episodes
from aim_teleop_ros.link.terms import Alarm
from aim_teleop_ros.parameters import follower_in
from aim_teleop_ros.scene import success
from aim_teleop_ros.scene.model import Scene

_JUDGING_PERIOD = 0.045  # s, which passes every sample of a 20 Hz stream
_IDLE_ALARM = 3.0  # s for which a start must have been impossible; a scene reset takes less
_STARTING = 12.0  # s more, while the rest of the launch starts
_UNJUDGED = "the parts' poses are not on tf, so the goals cannot be judged"
_OPERATOR_JUDGES = "The parts are not tracked, so keep only the episodes that succeed"


class _Ended(NamedTuple):
    """An episode whose bag is closed, and whose notes wait for the verdict."""

    folder: Path
    kind: str
    notes: Notes
    deadline: float  # s


class _Tally(NamedTuple):
    revision: str = ""  # of the collection when it was counted
    kept: int = 0
    good: int = 0
    undo_number: int = 0


class Recording:
    """Records episodes into a collection, and checks and judges each as it goes.

    `start`, `keep`, `discard` and `undo` return what they did, or else raise `TeleopError`.
    Times are nanoseconds.

    Args:
        task: What the episodes show; empty for the scene's goals. An episode takes it as it ends.
        details: What goes in each bag's metadata, with its seed: usually the launch arguments. The
            robot is real if `sim` is "none", and the pictures are real if `cameras` is "external".
            With a `follower` whose parts are not on tf, keeping an episode marks it as a success.
        cameras: The cameras that must deliver pictures throughout an episode.
        is_live: Whether messages go on coming after an episode ends, so that its verdict can wait
            for the parts to come to rest.
    """

    def __init__(
        self,
        collection: OpenCollection,
        scene: Scene,
        task: str,
        details: Mapping[str, str],
        cameras: Sequence[str] = (),
        is_live: bool = False,
    ) -> None:
        self._collection, self._scene, self.task = collection, scene, task
        self._is_live = is_live
        self._details, self._namespace = details, details.get("namespace", "")
        self.robot, self._simulated = collection.load()[0], details.get("sim") != "none"
        self.has_follower = bool(follower_in(details))
        self.monitor = Monitor(self.robot, scene, cameras, self._namespace, self._simulated)
        self._latched: dict[tuple[Topic, bytes | None], bytes] = {}
        self._bag: BagWriter | None = None
        self._ended: _Ended | None = None
        self._judge: success.Judge | None = None
        self._began, self._judged_stamp = 0, -math.inf
        self._ready_at: float | None = None
        self._start: dict[str, tuple[float, ...]] = {}
        self._turns: list[Turn] = []
        self.seed = int(details.get("seed", 0))
        self.draw: Draw | None = None  # what was drawn for a multiplied episode
        self._tally = _Tally()
        self._is_watching = True  # whether the judge is shown each sample
        self.notice = ""  # an event that the operator did not request
        self._outcome = ""
        self._idle_alarm = ""

    def _counted(self) -> _Tally:
        """Count the episodes again if they have changed, here or through an editor."""
        with contextlib.suppress(TeleopError):  # A damaged manifest must not end the recording.
            if (revision := self._collection.revision()) != self._tally.revision:
                kept, undoable = self._collection.kept(), self._collection.undoable()
                good = sum(each.is_good for each in kept)
                self._tally = _Tally(revision, len(kept), good, undoable.number if undoable else 0)
        return self._tally

    @property
    def state(self) -> Episodes:
        tally, bag = self._counted(), self._bag
        number, alarm = number_of(bag.folder) if bag else 0, self._idle_alarm
        reason = Alarm.CANNOT_RECORD if alarm else ""
        if bag and (kinds := self.monitor.kinds_of_damage):
            more = f", and {len(kinds) - 1} more" * (len(kinds) > 1)
            alarm = f"Episode {number} is damaged: {kinds[0]}{more}. Discard it"
            reason = Alarm.DAMAGED
        return Episodes(
            recording=bool(bag),
            kept=tally.kept,
            can_undo=bool(tally.undo_number),
            notice=self.notice,
            number=number,
            undo_number=tally.undo_number,
            alarm=alarm,
            alarm_reason=reason,
            good=tally.good,
            task=self.task,
        )

    @property
    def is_settling(self) -> bool:
        """Whether an episode has ended and awaits its verdict. Keep calling `hear` and `check` meanwhile."""
        return self._ended is not None

    def outcome(self) -> str:
        """Return what became of the last episode. Raises `TeleopError` if it could not be stored."""
        if not self._outcome:
            raise TeleopError("the episode could not be stored; see the launch's output")
        return self._outcome

    def hear(self, topic: Topic, time: int, data: bytes) -> None:
        if topic.latched:  # Keep every publisher's static frames, and the last of anything else.
            self._latched[topic, data if topic.type == topics.TF else None] = data
        self.monitor.hear(topic, time / 1e9, data)
        if topic.type == topics.SEED:
            self._hear_reset(time, known_types().deserialize_cdr(data, topic.type).data)  # type: ignore[attr-defined]
        elif topic.type == topics.REFERENCE and self._bag:
            if self.monitor.driver != (self._turns[-1].driver if self._turns else ""):
                self._turns.append(Turn(round((time - self._began) / 1e9, 3), self.monitor.driver))
        elif topic.type == topics.JOINT_STATE and self._is_watching and (self._bag or self._ended):
            self._observe()
        if self._bag:
            self._bag.write(topic, time, data)

    def _hear_reset(self, time: int, seed: int) -> None:
        try:
            if self._bag:
                number = number_of(self._bag.folder)
                self.notice = f"The scene was reset, so episode {number} was discarded"
                self._end(time, DISCARDED)
            self._write_notes()
        finally:
            self.seed = seed
            self.monitor.forget_scene()

    def _observe(self) -> None:
        monitor = self.monitor
        if self._judge and abs(monitor.stamp - self._judged_stamp) >= _JUDGING_PERIOD:
            self._judged_stamp = monitor.stamp
            self._judge.observe(monitor.stamp, dict(monitor.joints), monitor.parts.poses())
            if self._ended and not self._judge.is_settling:
                self._write_notes()

    def check(self, now: int) -> None:
        """Look for gaps, once every message up to `now` has been heard. Call this often."""
        seconds = now / 1e9
        self.monitor.check(seconds)
        if self._ended and seconds >= self._ended.deadline:
            self._write_notes()
        why = "" if self._bag else self.monitor.why_not_ready(seconds)
        if self._ready_at is None or not why:
            self._ready_at = seconds + _STARTING * bool(why)
        self._idle_alarm = f"Cannot record: {why}" * (seconds - self._ready_at > _IDLE_ALARM)

    def flush(self) -> None:
        try:
            if self._bag:
                self._bag.flush()
        except TeleopError:
            self._bag, self.notice = None, "The disk is full or failing, so the episode has ended"
            raise

    def start(self, now: int, has_succeeded: bool = False) -> str:
        """Begin an episode. One that the caller knows `has_succeeded` is not judged as it is heard."""
        if self._bag:
            raise TeleopError("an episode is being recorded; keep or discard it first")
        self._write_notes()
        if why := self.monitor.why_not_ready(now / 1e9):
            raise TeleopError(why)
        parts = self.monitor.parts.poses()
        can_judge = bool(self._scene.goals) and len(parts) == len(self._scene.part_names)
        self._judge = success.Judge(self.robot, self._scene) if can_judge else None
        self._judged_stamp = -math.inf
        self._observe()
        if self._judge and self._judge.was_met_at_start:
            raise TeleopError("the goals are already met; get a fresh scene first")
        self._is_watching = not has_succeeded
        details = {**self._details, "seed": str(self.seed)}
        self._bag = bag = BagWriter(self._collection.new_path(), details, "episode")
        self._began, self._turns, self._idle_alarm = now, [], ""
        unjudged = _OPERATOR_JUDGES if self.has_follower else _UNJUDGED.capitalize()
        self.notice = unjudged if self._scene.goals and not can_judge else ""
        self._start = {name: (*p, *wxyz) for name, (p, wxyz) in parts.items()}
        self.monitor.begin(now / 1e9)
        for (topic, _), data in self._latched.items():
            bag.write(topic, now, data)
        return "Recording"

    def keep(self, now: int, verdict: str | None = None) -> str:
        """Close the bag, and keep the episode. While `is_settling`, its `outcome` is not final.

        A caller that runs its own judge passes that judge's `why_not` as `verdict`; empty means
        success.
        """
        if self._bag and now - self._began < SHORTEST * 1e9:
            raise TeleopError("the episode has only just begun")
        return self._end(now, KEPT, verdict)

    def discard(self, now: int) -> str:
        """Close the bag as `keep` does. The episode is still judged, in case the discard is undone."""
        return self._end(now, DISCARDED)

    def undo(self, _: int) -> str:
        self._write_notes()
        episode, self.notice = self._collection.undo(), ""
        return f"Kept {episode.path.name} after all{_warning(episode.notes)}"

    def _end(self, now: int, kind: str, verdict: str | None = None) -> str:
        bag, self._bag = self._bag, None
        if bag is None:
            raise TeleopError("no episode is being recorded; start one")
        self.monitor.end(now / 1e9)
        bag.close()
        is_external = self._details.get("cameras") == "external"
        notes = Notes(
            task=self.task or task_of(self._scene),
            seed=self.seed,
            seconds=round((now - self._began) / 1e9, 3),
            parts=self._start,
            goals={},
            turns=tuple(self._turns),
            namespace=self._namespace,
            made_from=self._details.get("made_from", ""),
            source=self._details.get("source", ""),
            cell=self._collection.identity,
            damage=self.monitor.damage,
            simulated=self._simulated,
            pictures="real" if is_external else "drawn" if self._simulated else "none",
            cameras=dict(self.monitor.sizes),
            drove_torso=self.monitor.drove_torso,
            variation=self.draw,
            version=VERSION,
        )
        self._ended = _Ended(bag.folder, kind, notes, now / 1e9 + success.LONGEST_WAIT)
        self._outcome = f"Waiting for the parts of episode {number_of(bag.folder)} to come to rest"
        if verdict is not None or not (self._is_live and self._judge and self._judge.is_settling):
            self._write_notes(verdict)
        return self.outcome()

    def _write_notes(self, why_not: str | None = None) -> None:
        """Store the verdict of the episode that has ended, if any, and give its folder its final name."""
        ended, self._ended = self._ended, None
        if ended is None:
            return
        if why_not is None:
            needs_judge = bool(self._scene.goals) and not self.has_follower
            why_not = self._judge.why_not if self._judge else _UNJUDGED * needs_judge
        # A caller's judge may have watched the parts settle after the last message that was heard.
        standings = self._judge.standings if self._judge else []
        goals = {each.name: each.verdict.met or not why_not for each in standings}
        verdict = "failure" if why_not else "success"
        notes = structs.replace(ended.notes, goals=goals, verdict=verdict, why_not=why_not)
        self._outcome = ""
        path = self._collection.end(ended.folder, notes, ended.kind)
        if ended.kind == DISCARDED:
            self._outcome = "Discarded; that can be undone until the next episode ends"
        else:
            met = f", with {sum(goals.values())} of {len(goals)} goals met" if goals else ""
            self._outcome = f"Kept {path.name}{_warning(notes) or met}"

    def close(self) -> None:
        """Close the collection. A running episode is left unfinished, and an ended one is judged now."""
        try:
            if self._bag:
                self._bag.close()
            self._write_notes()
        finally:
            self._collection.close()


def _warning(notes: Notes) -> str:
    return "" if notes.succeeded else f", but exports will leave it out as {notes.reasons}"
