"""The sending end of the link, with no socket: numbering, signing, and the receiver's answers."""

import contextlib
import math
import secrets
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.link import signing, wire
from aim_teleop_ros.link.answers import CUT, ArmReport, Drives, EeState, SceneReport
from aim_teleop_ros.link.commands import LIFE, CommandClient
from aim_teleop_ros.link.fields import Message, Refusal
from aim_teleop_ros.link.requests import MAX_SEED, EpisodeCommand, SceneReset, StateRequest
from aim_teleop_ros.link.terms import EpisodeAction, Failure, Filter, Outcome, TorsoState

ASK_PERIOD = 0.1  # s; a receiver answers each host 50 times a second, which several senders share
LOST_AFTER = 1.5  # s with no answer
_WHOLE_TEXTS_PERIOD = 0.5  # s between requests for texts that did not fit beside the poses
_SCENE_NOTICES: dict[str, str] = {
    Outcome.WORKING: "Asking for a fresh scene",
    Outcome.DONE: "Fresh scene: ",
    Outcome.FAILED: "No fresh scene: ",
}
_decode = msgspec.json.Decoder(EeState).decode


def _completed(text: str, whole: str) -> str:
    """Return `whole` if `text` is a shortened form of it, and otherwise `text`."""
    return whole if text.endswith(CUT) and whole.startswith(text.removesuffix(CUT)) else text


class Session:
    """One run of one sender. It sends datagrams through `transmit`; pass each answer to `receive`."""

    def __init__(
        self, transmit: Callable[[bytes], object], frame: str = "torso", key: bytes | None = None
    ) -> None:
        self.frame, self.id, self.seq = frame, secrets.token_hex(4), 0
        self.address = "the receiver"  # the name used in messages
        self.filter: Filter | None = Filter.ADAPTIVE  # None leaves it to the receiver's parameter
        self.epoch = ""  # if set, the receiver refuses our packets once its own epoch differs
        self.answer = EeState("")  # the latest in `frame`; its `state` is empty before the first
        self.tools: dict[str, Pose] = {}  # each arm's commanded pose in `frame`
        self.measured: dict[str, Pose] = {}  # each arm's measured pose in `frame`
        self.frame_from_world = IDENTITY
        self.answered_at = -math.inf
        self.answered_up_to = -math.inf  # `answer` reflects every packet sent up to this time
        # The next three hold the answers to `ask_about`.
        self.drives: deque[Drives] = deque(maxlen=64)  # oldest first
        self.scene: SceneReport | None = None
        self.joints: Mapping[str, Sequence[str]] = {}
        self.torso_joints: dict[str, float] = {}  # measured; they come with the drives and joints
        self.resets = CommandClient[SceneReset](lambda c: self.ask_about("scene", fresh_scene=c))
        self.episodes = CommandClient[EpisodeCommand](lambda c: self.ask_about("scene", episode=c))
        self._queued_action: EpisodeAction | None = None
        self._sent: deque[float] = deque(maxlen=1024)  # when each of the latest packets was sent
        self._transmit, self._key, self._nonce = transmit, key, ""
        self._hurried = self._asked_for_texts = -math.inf
        self._whole_texts = "", ""  # `message` and `refused`, from an answer that had no poses
        self._asked: dict[str, float] = {}
        self._frames: dict[str, tuple[Pose, float]] = {}

    def _send(self, message: Message) -> None:
        self._transmit(signing.sign(wire.encode(message), self._key))

    def _request(self, **fields: Any) -> None:
        request = StateRequest(self.id, **fields)
        self._send({"type": "ee_state_request", **msgspec.to_builtins(request)})

    def send(self, fields: Message, now: float) -> None:
        """Send `fields` as an ee_targets packet, adding the header fields that they lack."""
        self.seq += 1
        self._sent.append(now)
        header = {"v": 1, "type": "ee_targets", "seq": self.seq, "t": round(now, 6)}
        header |= {"session_id": self.id, "frame": self.frame}
        optional = {"filter": self.filter, "nonce": self._nonce, "epoch": self.epoch}
        self._send(header | fields | {key: value for key, value in optional.items() if value})

    def send_stop(self) -> None:
        """Latch the emergency stop. This needs no nonce, and does not claim the arms."""
        self._send({"v": 1, "type": "ee_targets", "estop": 1, "frame": self.frame})

    def ask(self, now: float, frame: str | None = None, at_once: bool = False) -> None:
        """Request the poses in `frame`. Unless `at_once`, requests are limited to 10 a second."""
        frame = frame or self.frame
        period = ASK_PERIOD / 2 if now - self._hurried < ASK_PERIOD else ASK_PERIOD
        if at_once or now - self._asked.get(frame, -math.inf) >= period:
            self._asked[frame] = now
            self._request(frame=frame)

    def hurry(self, now: float) -> None:
        """Double the rate of requests for as long as this is called in every cycle."""
        self._hurried = now

    def ask_about(self, subject: str, **fields: Any) -> None:
        """Request "drives", "joints" or "scene". The answer goes to the attribute of that name."""
        self._request(about=subject, **fields)

    def fresh_scene(self, now: float, seed: int | None = None) -> None:
        """Request a scene reset, unless one is pending. Without a `seed` the layout stays the same."""
        if self.resets.pending:
            return
        if seed is not None and not (type(seed) is int and 0 <= seed <= MAX_SEED):
            problem = f"the seed must be a whole number from 0 to {MAX_SEED}"
            self.resets.fail(Failure.REJECTED, problem, now)
        elif self._can_ask(self.resets, now):
            self.resets.submit(SceneReset(self.answer.t, self.answer.epoch, seed), now)

    def episode(self, action: EpisodeAction, now: float) -> None:
        """Send `action` to the recorder, or queue it while a different one is pending."""
        if self.episodes.pending:
            if action != self.episodes.pending.action:
                self._queued_action = action
        elif self._can_ask(self.episodes, now):
            self._queued_action = None
            self.episodes.submit(EpisodeCommand(self.answer.t, self.answer.epoch, action), now)

    def _can_ask(self, client: CommandClient[Any], now: float) -> bool:
        if not self.is_connected(now):
            client.fail(Failure.NO_ANSWER, f"{self.address} does not answer", now)
        return self.is_connected(now)

    @property
    def last_command(self) -> CommandClient[Any]:
        """Whichever of `resets` and `episodes` had the more recent reply."""
        return max(self.resets, self.episodes, key=lambda each: each.replied_at)

    @property
    def command_notice(self) -> str:
        """The progress of `last_command` in words, or an empty string before the first command."""
        if (reply := self.last_command.reply) is None:
            return ""
        if self.last_command is self.resets:
            return _SCENE_NOTICES.get(reply.outcome, "") + reply.message
        return "Episode: " * (reply.outcome == Outcome.FAILED) + reply.message

    def receive(self, datagram: bytes, now: float) -> None:
        """Read an answer. A malformed or wrongly signed datagram is ignored."""
        with contextlib.suppress(Refusal, ArithmeticError, RecursionError, ValueError):
            answer = _decode(signing.verified(datagram, self._key))
            if (torso := answer.torso) and torso.measured:
                self.torso_joints = dict(zip(torso.joints, torso.measured, strict=True))
            if (scene := answer.scene) and scene.fresh_scene:
                self.resets.hear(scene.fresh_scene, now)
            elif scene and scene.episode:
                self.episodes.hear(scene.episode, now)
            elif scene:
                self.scene = scene
            elif answer.joints is not None:
                self.joints, self._whole_texts = answer.joints, (answer.message, answer.refused)
            elif answer.drives is not msgspec.UNSET:
                self.drives.append(answer.drives or {})
            # After a lost link, an earlier time may come from a receiver that has restarted.
            elif answer.t >= self.answer.t or not self.is_connected(now):
                self._take_poses(answer, now)

    def _take_poses(self, answer: EeState, now: float) -> None:
        tools = {arm.id: arm.pose for arm in answer.arms}
        measured = {arm.id: arm.measured.pose for arm in answer.arms}
        if answer.world and answer.frame in self._asked:
            self._frames[answer.frame] = (answer.world.pose, now)
        self._nonce = answer.nonce
        # The answer's frame is empty if the receiver has refused the one that was requested.
        if answer.frame == self.frame or not (answer.frame or self.frame in self._frames):
            self._complete_texts(answer, now)
            behind = self.seq - answer.seq
            is_ours = answer.owner and 0 <= behind < len(self._sent)
            self.answered_up_to = self._sent[-1 - behind] if is_ours else now
            self.answer, self.tools, self.measured, self.answered_at = answer, tools, measured, now
            self.frame_from_world = self._frames.get(self.frame, (IDENTITY,))[0]

    def _complete_texts(self, answer: EeState, now: float) -> None:
        """Restore any shortened text from an answer about the joints, which has more room."""
        is_cut = answer.message.endswith(CUT) or answer.refused.endswith(CUT)
        if is_cut and now - self._asked_for_texts >= _WHOLE_TEXTS_PERIOD:
            self._asked_for_texts = now
            self.ask_about("joints")
        message, refused = self._whole_texts
        answer.message = _completed(answer.message, message)
        answer.refused = _completed(answer.refused, refused)

    def frame_to_send(self) -> tuple[str, Pose]:
        """Return the frame in which to send poses, and the transform from the world to that frame.

        It is the world once the torso is driven. The receiver fixes a frame on the torso afresh at each
        engage, so the last answer's transform would be wrong until the next answer came.
        """
        torso = self.answer.torso
        if torso and torso.state != TorsoState.NOT_DRIVEN:
            return "world", IDENTITY
        return self.frame, self.frame_from_world

    def is_connected(self, now: float) -> bool:
        return now - self.answered_at <= LOST_AFTER

    def state(self, now: float) -> str:
        """Return the receiver's state, or an empty string while it does not answer."""
        return self.answer.state if self.is_connected(now) else ""

    def poll(self, now: float) -> None:
        """Keep `answer` fresh, and repeat any pending command. Call this in every cycle."""
        self.ask(now)
        self.resets.repeat(now)
        self.episodes.repeat(now)
        reply, since_reply = self.episodes.reply, self.answered_at - self.episodes.replied_at
        # A queued action must quote an answer that is newer than the previous action's reply.
        if (
            self._queued_action
            and reply
            and reply.outcome == Outcome.DONE
            and 0 < since_reply < LIFE
        ):
            self.episode(self._queued_action, now)

    def why_not_ready(self, now: float) -> str:
        """Return why this sender cannot drive yet, or an empty string if it can."""
        if not self.is_connected(now):
            return f"no answer from {self.address}; is the stack running, with the same key? Still asking"
        if not self.answer.frame:
            return f"the receiver refuses --frame {self.frame}: {self.answer.refused}"
        if self.tools:
            return ""
        waiting = "the receiver is waiting for the robot's joint states"
        return f"the receiver says: {self.answer.message}" if self.answer.message else waiting

    def close(self) -> None:
        """End the run. A subclass that has a socket closes it here."""

    @property
    def refusal(self) -> str:
        """The `Refused` code that keeps this sender from owning the arms, or an empty string."""
        return "" if self.answer.owner else self.answer.refusal

    def arm(self, arm_id: str) -> ArmReport:
        """Return the entry for `arm_id` in the latest answer."""
        return next(arm for arm in self.answer.arms if arm.id == arm_id)

    def world_from(self, frame: str, since: float) -> Pose | None:
        """Return the pose of `frame` in the world, if an answer to `ask` gave it after `since`."""
        pose, at = self._frames.get(frame, (IDENTITY, -math.inf))
        return pose.inverse() if at > since else None
