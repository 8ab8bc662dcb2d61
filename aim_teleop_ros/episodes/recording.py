"""Starting, keeping and discarding episodes, from a stream of serialised messages."""

import os
from collections.abc import Mapping
from typing import Any

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.bags.parts import PartsOnTf
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.bags.writing import BagWriter
from aim_teleop_ros.episodes.collection import DISCARDED, KEPT, Notes, OpenCollection, Turn
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.episodes import Episodes
from aim_teleop_ros.scene import task
from aim_teleop_ros.scene.model import Scene

SHORTEST = 0.5  # s
_ROBOT_IS_HEARD = 1.0  # s since its last state


class Recording:
    """`start`, `keep`, `discard` and `undo` say what they did, or raise `TeleopError` with why not.

    Times are nanoseconds. `details` go in each bag's metadata, with its seed.
    """

    def __init__(
        self, collection: OpenCollection, scene: Scene, words: str, details: Mapping[str, str]
    ) -> None:
        self._collection, self._scene, self._words = collection, scene, words
        self._details, self._namespace = details, details.get("namespace", "")
        self._parts = PartsOnTf(scene.part_names, os.path.join(self._namespace, ""))
        self._latched: dict[tuple[Topic, bytes | None], bytes] = {}
        self._bag: BagWriter | None = None
        self._began = self._robot_heard = 0
        self._start: dict[str, tuple[float, ...]] = {}
        self._turns: list[Turn] = []
        self.seed, self.kept = int(details.get("seed", 0)), len(collection.episodes())
        self.notice = ""  # of what happened unasked

    @property
    def state(self) -> Episodes:
        return Episodes(self._bag is not None, self.kept, self._collection.can_undo, self.notice)

    def hear(self, topic: Topic, time: int, data: bytes) -> None:
        if (
            topic.latched
        ):  # Each publisher's fixed frames count, and only the last of anything else.
            self._latched[topic, data if topic.type == topics.TF else None] = data
        if topic.type == topics.TF:
            self._parts.hear(data, topic.latched)
        elif topic.name.endswith("/joint_states"):
            self._robot_heard = time
        elif topic.type == topics.SEED:
            if self._bag:
                self.notice = "The scene was reset, so that one was discarded"
                self._end(time, DISCARDED)
            self.seed, self._robot_heard = self._decoded(topic, data).data, 0
        elif topic.type == topics.REFERENCE and self._bag:
            driver = self._decoded(topic, data).driver
            if driver != (self._turns[-1].driver if self._turns else ""):
                self._turns.append(Turn(round((time - self._began) / 1e9, 3), driver))
        if self._bag:
            self._bag.write(topic, time, data)

    @staticmethod
    def _decoded(topic: Topic, data: bytes) -> Any:
        return known_types().deserialize_cdr(data, topic.type)

    def flush(self) -> None:
        try:
            if self._bag:
                self._bag.flush()
        except TeleopError:
            self._bag, self.notice = None, "The disk is full or failing, so the episode has ended"
            raise

    def hears_robot(self, now: int) -> bool:
        return now - self._robot_heard <= _ROBOT_IS_HEARD * 1e9

    def start(self, now: int) -> str:
        if self._bag:
            raise TeleopError("one is being recorded; keep or discard that first")
        if not self.hears_robot(now):
            raise TeleopError("the robot's joint states are not heard yet; try again in a moment")
        details = {**self._details, "seed": str(self.seed)}
        self._bag = bag = BagWriter(self._collection.new_path(), details, "episode")
        self._began, self._turns, self.notice = now, [], ""
        self._start = {name: (*p, *wxyz) for name, (p, wxyz) in self._parts.poses().items()}
        for (topic, _), data in self._latched.items():
            bag.write(topic, now, data)
        return "Recording"

    def keep(self, now: int) -> str:
        if self._bag and now - self._began < SHORTEST * 1e9:
            raise TeleopError("it has only just begun")
        return self._end(now, KEPT)

    def discard(self, now: int) -> str:
        return self._end(now, DISCARDED)

    def undo(self, _: int) -> str:
        if not self._collection.can_undo:
            raise TeleopError("this run has discarded none")
        path, self.notice = self._collection.undo(), ""
        self.kept += 1
        return f"Kept {path.name} after all"

    def _end(self, now: int, kind: str) -> str:
        bag, self._bag = self._bag, None
        if bag is None:
            raise TeleopError("none is being recorded; start one")
        bag.close()
        parts, goals = self._parts.poses(), {}
        if len(parts) == len(self._scene.parts):
            goals = {each.name: each.verdict.met for each in task.judge(self._scene, parts)}
        seconds, turns = round((now - self._began) / 1e9, 3), tuple(self._turns)
        source = self._details.get("made_from", "")
        notes = Notes(
            self._words, self.seed, seconds, self._start, goals, turns, self._namespace, source
        )
        path = self._collection.end(bag.folder, notes, kind)
        self.kept += kind == KEPT
        if kind == DISCARDED:
            return "Discarded; that can be undone until this run ends"
        met = f", with {sum(goals.values())} of {len(goals)} goals met" if goals else ""
        return f"Kept {path.name}{met}"

    def close(self) -> None:
        """One that is being recorded is left unfinished."""
        try:
            if self._bag:
                self._bag.close()
        finally:
            self._collection.close()
