"""The sending end of the link, with no socket: numbering, signing, and the receiver's answers."""

import contextlib
import math
import secrets
from collections import deque
from collections.abc import Callable
from typing import Any

from aim_teleop_ros.geometry import IDENTITY, Pose, quaternion
from aim_teleop_ros.link import signing, wire
from aim_teleop_ros.link.fields import Message, Refusal
from aim_teleop_ros.link.fresh_scene import EPISODE, FRESH_SCENE, MAX_SEED, SceneRequest
from aim_teleop_ros.link.terms import EpisodeAction, Filter

ASK_PERIOD = 0.1  # s; a receiver answers each host 50 times a second, which several senders share
LOST_AFTER = 1.5  # s with no answer
_MALFORMED = (Refusal, AttributeError, KeyError, OverflowError, TypeError, ValueError)


def pose_of(fields: Message) -> Pose:
    """The pose in an object's `p` and `q`."""
    x, y, z = map(float, fields["p"])
    return Pose((x, y, z), quaternion.normalized([float(each) for each in fields["q"]]))


class Session:
    """One run of one sender. `transmit` puts a datagram on its way; `receive` takes the answers."""

    def __init__(
        self, transmit: Callable[[bytes], object], frame: str = "torso", key: bytes | None = None
    ) -> None:
        self.frame = frame
        self.address = "the receiver"  # in messages
        self.id = secrets.token_hex(4)
        self.filter: Filter | None = Filter.ADAPTIVE  # None leaves it to the receiver's parameter
        self.seq = 0
        self.answer: Message | None = None  # the latest ee_state in `frame`
        self.tools: dict[str, Pose] = {}  # each arm's commanded pose in it
        self.measured: dict[str, Pose] = {}  # and its measured pose
        self.frame_from_world = IDENTITY
        self.epoch = ""  # if set, packets hold only while the receiver's is the same
        self.answered_at = -math.inf
        self.answered_up_to = -math.inf  # all that was sent by then had arrived, or was lost
        self.reports: deque[Message] = deque(maxlen=64)  # answers to `ask_about`, oldest first
        self.scene: Message = {}  # the latest answer to `ask_about("scene")`
        self.joints: Message = {}  # and to `ask_about("joints")`: their names, by arm
        self.scene_request, self.episode_request = (
            SceneRequest(lambda fields: self.ask_about("scene", **fields), subject)
            for subject in (FRESH_SCENE, EPISODE)
        )
        self._sent: deque[float] = deque(maxlen=1024)  # when, for the latest values of seq
        self._transmit, self._key = transmit, key
        self._nonce: str | None = None
        self._hurried = -math.inf
        self._asked: dict[str, float] = {}
        self._frames: dict[str, tuple[Pose, float]] = {}

    def _send(self, message: Message) -> None:
        self._transmit(signing.sign(wire.encode(message), self._key))

    def send(self, fields: Message, now: float) -> None:
        """Send an ee_targets packet. What `fields` lacks of the header is filled in."""
        self.seq += 1
        self._sent.append(now)
        header = {"v": 1, "type": "ee_targets", "seq": self.seq, "t": round(now, 6)}
        header |= {"session_id": self.id, "frame": self.frame}
        optional = {"filter": self.filter, "nonce": self._nonce, "epoch": self.epoch}
        self._send(header | fields | {key: value for key, value in optional.items() if value})

    def send_stop(self) -> None:
        """Latch the emergency stop. This needs no nonce, and claims nothing."""
        self._send({"v": 1, "type": "ee_targets", "estop": 1, "frame": self.frame})

    def ask(self, now: float, frame: str | None = None, at_once: bool = False) -> None:
        """Ask for ee_state, unless that was done a moment ago. Call it as often as you like."""
        frame = frame or self.frame
        period = ASK_PERIOD / 2 if now - self._hurried < ASK_PERIOD else ASK_PERIOD
        if at_once or now - self._asked.get(frame, -math.inf) >= period:
            self._asked[frame] = now
            self._send({"type": "ee_state_request", "frame": frame, "session_id": self.id})

    def hurry(self, now: float) -> None:
        """Ask twice as often, for as long as this is called in every cycle."""
        self._hurried = now

    def ask_about(self, subject: str, **fields: object) -> None:
        """Ask for an ee_state that has `subject` in place of the poses: see `reports` and `scene`."""
        self._send({"type": "ee_state_request", "about": subject, "session_id": self.id, **fields})

    def fresh_scene(self, now: float, seed: int | None = None) -> None:
        """Ask for the robot at home and the parts at their start; by default in the same layout.

        `poll` repeats it until it is answered, and meanwhile further calls do nothing.
        `scene_notice` tells how it goes.
        """
        request = self.scene_request
        if request.is_pending:
            return
        if seed is not None and not (type(seed) is int and 0 <= seed <= MAX_SEED):
            request.fail(f"the seed must be a whole number from 0 to {MAX_SEED}", now)
        elif self.answer is None or not self.is_connected(now):
            request.fail(f"{self.address} does not answer", now)
        else:
            request.make(self.answer, now, seed)

    def episode(self, action: EpisodeAction, now: float) -> None:
        """Ask for one to be started, kept or discarded, once any earlier request is done."""
        request = self.episode_request
        if request.is_pending:
            request.follow_with(action)
        elif self.answer is None or not self.is_connected(now):
            request.fail(f"{self.address} does not answer", now)
        else:
            request.make(self.answer, now, action=action)

    @property
    def last_request(self) -> SceneRequest:
        """Of those two kinds, the one of which there was last any news."""
        return max(self.scene_request, self.episode_request, key=lambda each: each.noticed_at)

    @property
    def scene_notice(self) -> str:
        """How that stands, in words; empty before the first."""
        return self.last_request.notice

    def receive(self, datagram: bytes, now: float) -> None:
        """Anything but a well-formed ee_state, signed if it must be, is ignored."""
        with contextlib.suppress(*_MALFORMED):
            answer = wire.decode(signing.verified(datagram, self._key), limit=4096)
            if answer["type"] != "ee_state" or not isinstance(answer["state"], str):
                return
            if "scene" in answer:
                if "fresh_scene" in answer["scene"]:
                    self.scene_request.hear(answer["scene"]["fresh_scene"], now)
                elif "episode" in answer["scene"]:
                    self.episode_request.hear(answer["scene"]["episode"], now)
                else:
                    self.scene = answer["scene"]
                return
            if "joints" in answer:
                self.joints = dict(answer["joints"])
                return
            if "drives" in answer:
                self.reports.append(answer)
            if "drives" in answer or self._is_overtaken(answer, now):
                return
            tools = {arm["id"]: pose_of(arm) for arm in answer["arms"]}
            measured = {a["id"]: pose_of(a["measured"]) for a in answer["arms"]}
            frame = answer["frame"]
            if "world" in answer and frame in self._asked:
                self._frames[frame] = (pose_of(answer["world"]), now)
            self._nonce = answer.get("nonce")
            if frame in (self.frame, ""):  # It is empty if the receiver does not know the frame.
                if frame or self.frame not in self._frames:
                    self.answered_up_to = self._last_accepted(answer) or now
                    self.answer, self.tools, self.answered_at = answer, tools, now
                    self.measured = measured
                self.frame_from_world = self._frames.get(self.frame, (IDENTITY,))[0]

    def _is_overtaken(self, answer: Message, now: float) -> bool:
        """Once the link is lost, an earlier time may be that of a receiver that has restarted."""
        newest = self.answer if self.is_connected(now) else None
        return newest is not None and answer.get("t", 0.0) < newest.get("t", 0.0)

    def _last_accepted(self, answer: Message) -> float | None:
        """When the packet was sent that `answer` names, if that is one of this sender's."""
        behind = self.seq - answer.get("seq", 0)
        is_ours = answer.get("owner") and 0 <= behind < len(self._sent)
        return self._sent[-1 - behind] if is_ours else None

    def is_connected(self, now: float) -> bool:
        return now - self.answered_at <= LOST_AFTER

    def state(self, now: float) -> str:
        """The receiver's; empty if it does not answer."""
        return str(self.answer["state"]) if self.answer and self.is_connected(now) else ""

    def poll(self, now: float) -> None:
        """Keep `answer` fresh. Call it in every cycle."""
        self.ask(now)
        self.scene_request.repeat(now)
        self.episode_request.repeat(now)
        if action := self.episode_request.next_action(self.answered_at):
            self.episode(action, now)

    def why_not_ready(self, now: float) -> str:
        """What stands in the way of driving; empty if nothing does."""
        if self.answer is None or not self.is_connected(now):
            return f"no answer from {self.address}; is the stack running, with the same key? Still asking"
        if not self.answer["frame"]:
            return f"the receiver refuses --frame {self.frame}: {self.answer.get('refused')}"
        if self.tools:
            return ""
        waiting = "the receiver is waiting for the robot's joint states"
        return (
            f"the receiver says: {self.answer['message']}" if "message" in self.answer else waiting
        )

    def close(self) -> None:
        """End the run. A session with no socket has nothing to give back."""

    @property
    def refusal(self) -> str:
        """Why the receiver does not obey this sender; empty if it does, or has not said."""
        answer = self.answer or {}
        return "" if answer.get("owner") else str(answer.get("refused") or "")

    def arm(self, arm_id: str) -> dict[str, Any]:
        """That arm's entry in the latest answer."""
        return next(arm for arm in (self.answer or {})["arms"] if arm["id"] == arm_id)

    def world_from(self, frame: str, since: float) -> Pose | None:
        """Where the receiver finds `frame`, if it has said so after `since`. See `ask`."""
        pose, at = self._frames.get(frame, (IDENTITY, -math.inf))
        return pose.inverse() if at > since else None
