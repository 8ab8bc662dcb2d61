"""Converting recorded targets back into packets, as if they came from one more sender."""

import contextlib
import json
from collections.abc import Callable

from aim_teleop_ros.link import wire
from aim_teleop_ros.link.engagement import EXPLANATIONS
from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.link.receiver import Receiver
from aim_teleop_ros.link.targets import Targets
from aim_teleop_ros.link.terms import Interruption, Refused

REPLAY_ENDED = "replay_ended"  # the key under which the ingress's diagnostics say why
SCENE_RESET = "scene reset"  # the `sender` by which a player announces a reset that it repeats
_NAME = "replay"


class ReplayedSender:
    """Acts as a single sender for everyone who owned the arms in the recording.

    It repeats the recording's own stops, clears and scene resets. Any other interruption ends the
    replay, and so does a live sender that owns the arms.
    """

    def __init__(self, receiver: Receiver) -> None:
        self._receiver = receiver
        self._last: Targets | None = None
        self._run = 0
        self._epoch = ""
        self._stops, self._expects_reset = 0, False
        self._has_stopped = False  # whether the replay has latched a stop and not cleared it
        self.ended = ""  # why the rest of this playback is ignored

    def restart(self) -> None:
        """Treat the next targets as a new playback, because the player has exited."""
        if self._last:
            self._last, self._epoch, self.ended = None, "", ""
            self._run += 1

    def play(self, targets: Targets, now: float, is_stopped: Callable[[], bool]) -> None:
        """Pass recorded `targets` to the receiver.

        `is_stopped` says whether the emergency stop is latched.
        """
        if targets.sender == SCENE_RESET:
            self._expects_reset = True
            return
        last, self._last = self._last or targets, targets
        # Only a recording names a sender. A node that makes its own targets is like any sender.
        is_recorded = bool(targets.sender or targets.estop_count)
        if is_recorded and self._is_interrupted(is_stopped):
            return
        if targets.estop or targets.estop_count > last.estop_count:
            self._has_stopped = True
            self._receiver.handle_local({"estop": 1}, _NAME, now)
        if targets.clear_count > last.clear_count and not targets.estop:
            self._has_stopped = False
            self._receiver.clear_local(_NAME, now)
        # A change of the stop is recorded as a copy of the owner's last packet.
        is_copy = targets is not last and (targets.owner, targets.seq) == (last.owner, last.seq)
        if is_recorded and (is_copy or not targets.sender):
            return
        # A reset is over once the recorded operator has engaged again.
        self._expects_reset &= targets.clutch_count == last.clutch_count
        refused = self._receiver.handle_local(self._packet(targets, last), _NAME, now)
        if is_recorded and targets.clutch and refused == Refused.NOT_OWNER and self._is_outbid(now):
            self.ended = "another sender has the arms"

    def _is_interrupted(self, is_stopped: Callable[[], bool]) -> bool:
        epoch, engagement = self._receiver.epoch(_NAME), self._receiver.engagement
        stops = engagement.stops_by_others(_NAME)
        if not self._epoch and not self._has_stopped and is_stopped():
            self.ended = "the emergency stop is latched; clear it, and start again"
        elif self._epoch and self._epoch != epoch and not self.ended:
            reason = Interruption.STOP if stops != self._stops else engagement.reason
            if reason and not (reason == Interruption.RESET and self._expects_reset):
                self.ended = f"{EXPLANATIONS[reason]}, which is not in the recording"
        self._epoch, self._stops = epoch, stops
        return bool(self.ended)

    def _is_outbid(self, now: float) -> bool:
        """Return whether a live sender owns the arms, as opposed to another recorded one."""
        return not self._receiver.owner(now).startswith(f"{_NAME} ")

    def _packet(self, targets: Targets, last: Targets) -> Message:
        # Recorded seq starts again wherever a sender restarted, or the bag is played once more.
        if targets.seq < last.seq and targets.owner == last.owner:
            self._run += 1
        packet = {name: getattr(targets, name) or None for name in wire.OPTIONS} | {
            "v": 1,
            "type": "ee_targets",
            "session_id": f"{_NAME} {self._run} of {targets.owner}",
            "seq": targets.seq,
            "t": targets.t,
            "clutch": targets.clutch,
            "reset": targets.reset or targets.reset_count > last.reset_count,
            "estop": targets.estop,
            "arms": [wire.arm_entry(arm) for arm in targets.arms],
            **wire.torso_fields(targets),
        }
        with contextlib.suppress(ValueError, RecursionError):
            packet["inputs"] = json.loads(targets.inputs)
        return packet
