"""Recorded targets, turned back into the packets of one more sender."""

import contextlib
import json

from aim_teleop_ros.link import wire
from aim_teleop_ros.link.targets import Targets


class ReplayedSender:
    """Whoever owned the arms in the recording, it is this sender that asks for them now."""

    def __init__(self) -> None:
        self._last: Targets | None = None
        self._run = 0

    def packet(self, targets: Targets) -> wire.Message:
        last, self._last = self._last or targets, targets
        # Recorded seq starts again wherever a sender restarted, or the bag is played once more.
        if targets.seq < last.seq and targets.owner == last.owner:
            self._run += 1
        packet = {
            "v": 1,
            "type": "ee_targets",
            "session_id": f"replay {self._run} of {targets.owner}",
            "seq": targets.seq,
            "t": targets.t,
            "frame": targets.frame,
            "anchor": targets.anchor or None,
            "clutch": targets.clutch,
            "precision": targets.precision,
            "reset": targets.reset or targets.reset_count > last.reset_count,
            "estop": targets.estop,
            "clear_estop": targets.clear_estop,
            "arms": [wire.arm_entry(arm) for arm in targets.arms],
        }
        with contextlib.suppress(ValueError, RecursionError):
            packet["inputs"] = json.loads(targets.inputs)
        return packet
