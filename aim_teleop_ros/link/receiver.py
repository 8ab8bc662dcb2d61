"""The receiving end of the link: datagrams in, the latest targets and answers out."""

import math
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from aim_teleop_ros.link import signing, wire
from aim_teleop_ros.link.answering import AnswerBudget
from aim_teleop_ros.link.answers import EeState, SceneReport
from aim_teleop_ros.link.commands import NO_RECORDER, CommandServer, Job
from aim_teleop_ros.link.engagement import Engagement
from aim_teleop_ros.link.fields import Message, Refusal, checked, session_name
from aim_teleop_ros.link.fitting import fitted
from aim_teleop_ros.link.ownership import Ownership
from aim_teleop_ros.link.quality import Figures, Quality
from aim_teleop_ros.link.recent import LastSecond, Recent
from aim_teleop_ros.link.requests import EpisodeCommand, SceneReset, StateRequest
from aim_teleop_ros.link.robot_view import RobotView, check_against_robot
from aim_teleop_ros.link.targets import Targets, superseding
from aim_teleop_ros.link.terms import Anchoring, Failure, Interruption, Refused, State
from aim_teleop_ros.parameters import Parameters

INTRICATE_PER_SECOND = 100  # datagrams that are slow to decode, from all but the owner
LOG_INTERVAL = 5.0  # s between two logged refusals for one reason
_NO_SIMULATOR = "nothing here can reset the scene; use the simulator's own reset"
_REFUSAL_MEMORY = 1.0  # s that a refusal stays in ee_state once packets are accepted again


@dataclass(slots=True)
class _Peer:
    """What the receiver remembers about one source address in order to answer it."""

    name: str = ""
    refusal: Refusal | None = None
    refused_at: float = -math.inf


class Receiver:
    """Turns datagrams into the latest `Targets`, with no ROS and no socket.

    It may be called from several threads. Times are seconds on one monotonic clock.

    Args:
        robot: A `Converter`'s `view`, which resolves frame names and describes the robot.
        parameters: The stack's parameters; None gives the defaults.
        log: Called with a line for a refusal, at most every 5 s for each reason.
        on_targets: Called with the new `Targets` whenever they change.

    Raises:
        TeleopError: The `key_file` cannot be used. A bad datagram never raises; see `refusals`.
    """

    def __init__(
        self,
        robot: RobotView,
        parameters: Parameters | None = None,
        log: Callable[[str], object] = lambda _: None,
        on_targets: Callable[[Targets], object] = lambda _: None,
    ) -> None:
        self._robot, self._log, self._on_targets = robot, log, on_targets
        self._parameters = parameters or Parameters()
        self._key = signing.read_key(self._parameters.key_file)
        self._nonces = signing.Nonces()
        self.engagement = Engagement(robot.interruptions)
        self._ownership = Ownership(self._parameters.timeout, self.engagement, robot.gap_to_tool)
        self._quality = Quality()
        self._peers = Recent(_Peer)
        self._intricate = LastSecond(INTRICATE_PER_SECOND)
        self._answers = AnswerBudget()
        self._confirmations = AnswerBudget()  # of stops, which no flood of requests may use up
        self._stopping: dict[str, float] = {}  # who asserts the stop, and when it last did
        self._estop_count = 0
        self._logged: dict[str, float] = {}
        self._refusals: Counter[str] = Counter()
        self._latest: Targets | None = None
        self._unread = False
        self._resets_taken = 0
        self._lock = threading.RLock()
        self.last_refused: tuple[str, Refusal] | None = None  # the sender's address, and why
        self.scene_resets = CommandServer(_NO_SIMULATOR, self._begin_reset)
        self.episode_commands = CommandServer[EpisodeCommand](NO_RECORDER)

    def latest(self, now: float) -> Targets | None:
        """Return the owner's last accepted packet at the time `now`, or None before the first.

        Its `clutch` is false if an interruption has invalidated the owner's engage.
        """
        with self._lock:
            if self._stopping:
                self._update_stop(now)
            self._update_clutch()
            self._unread = False
            return self._latest

    def take_reset(self) -> bool:
        """Return whether a sender has asked for a target reset since the last call."""
        with self._lock:
            taken, self._resets_taken = self._resets_taken, self._ownership.reset_count
            return taken != self._resets_taken

    def refusals(self) -> dict[str, int]:
        """Return the number of refused packets for each reason code."""
        with self._lock:
            return dict(self._refusals)

    def quality(self, now: float) -> Figures:
        with self._lock:
            return self._quality.figures(now)

    def owner(self, now: float) -> str:
        with self._lock:
            return self._ownership.owner(now)

    def epoch(self, address: str) -> str:
        """Return the `epoch` of the sender at `address`."""
        with self._lock:
            self.engagement.poll()
            return self.engagement.epoch(address)

    @property
    def last_refusal(self) -> str:
        """The latest refusal in words, after its sender's address; empty before the first."""
        return "{}: {}".format(*self.last_refused) if self.last_refused else ""

    @property
    def last_owner(self) -> str:
        """The sender that had the arms last, however long ago."""
        return self._ownership.last_owner

    def handle(
        self, datagram: bytes, source: tuple[str, int], now: float, state_port: bool = False
    ) -> bytes | None:
        """Process one `datagram`, which arrived at the time `now` from the host and port `source`.

        Set `state_port` if it came to the second port, which accepts only requests and stops. Returns
        the datagram to send back to `source`, or None if no answer is due.
        """
        address = f"{source[0]}:{source[1]}"
        with self._lock:
            if (message := self._read(datagram, address, now)) is None:
                return None
            stop = wire.asks_stop(message)
            if stop or message.get("type") != "ee_state_request":
                self._take(message, address, now, self._key is not None, state_port)
                if not stop:
                    return None
            budget = self._confirmations if stop else self._answers
            if not budget.take(source[0], self._is_owner(address, now), now):
                return None
            return fitted(self._answer(message, address, now), self._key)

    def handle_late(
        self, datagram: bytes, source: tuple[str, int], arrived: float, state_port: bool
    ) -> None:
        """Process a datagram that is older than the timeout. It gets no answer, and clears no stop."""
        address = f"{source[0]}:{source[1]}"
        with self._lock:
            message = self._read(datagram, address, arrived)
            if message and (wire.asks_stop(message) or message.get("type") != "ee_state_request"):
                message.pop("clear_estop", None)
                self._take(message, address, arrived, self._key is not None, state_port)

    def handle_local(self, message: Message, name: str, now: float) -> str:
        """Process an unsigned packet from this process. Return its refusal code, or an empty string."""
        with self._lock:
            return self._take(message, name, now, signed=False, state_port=False)

    def refuse_local(self, refusal: Refusal, name: str, now: float) -> None:
        """Count and log a fault that the local sender `name` found before it made a packet."""
        with self._lock:
            self._refuse(refusal, name, now)

    def clear_local(self, name: str, now: float) -> None:
        """Withdraw the local sender's stop, and clear the latch unless another sender asserts it."""
        with self._lock:
            self._stopping.pop(name, None)
            self._expire_stops(now)
            self._ownership.clear_count += not self._stopping
            self._update_stop(now)

    def _read(self, datagram: bytes, address: str, now: float) -> Message | None:
        try:
            return self._decode(signing.verified(datagram, self._key), address, now)
        except Refusal as refusal:
            self._refuse(refusal, address, now)
            return None

    def _decode(self, data: bytes, address: str, now: float) -> Message:
        """Decode `data`, rate-limiting complex datagrams unless they might contain a stop."""
        if wire.is_intricate(data) and b"estop" not in data and not self._is_owner(address, now):
            if self._intricate.count(now) >= INTRICATE_PER_SECOND:
                raise Refusal(
                    Refused.OVERLOADED, "too many deeply structured datagrams; send less in inputs"
                )
            self._intricate.add(now)
        return wire.decode(data)

    def _is_owner(self, address: str, now: float) -> bool:
        return bool(self._latest and self._latest.sender == address and self._ownership.owner(now))

    def _take(
        self, message: Message, address: str, now: float, signed: bool, state_port: bool
    ) -> str:
        stop = wire.asks_stop(message)
        self.engagement.poll()
        if stop:
            # Counted each time, so that a stop also undoes a clear made by service meanwhile.
            self._estop_count += 1
            self._stopping.pop(address, None)
            self._stopping[address] = now
            if len(self._stopping) > 64:
                del self._stopping[next(iter(self._stopping))]
            self.engagement.interrupt(Interruption.STOP, address)
        try:
            if state_port:
                raise Refusal(
                    Refused.WRONG_PORT, f"send ee_targets to port {self._parameters.port}"
                )
            self._accept(message, address, now, signed)
        except Refusal as refusal:
            if not stop:
                self._refuse(refusal, address, now)
            self._update_stop(now)
            return refusal.reason
        return ""

    def _accept(self, message: Message, address: str, now: float, signed: bool) -> None:
        packet = wire.parse(message)
        if signed:
            self._nonces.spend(message.get("nonce"), str(packet.session_id), packet.seq, now)
        if packet.clutch is None and not self._parameters.assume_clutch:
            raise Refusal(
                Refused.NO_CLUTCH,
                "clutch is missing; send 0 or 1, or launch with assume_clutch:=true",
            )
        if packet.epoch and packet.epoch != self.engagement.epoch(address):
            problem = "there was an interruption or a restart since this sender began"
            raise Refusal(Refused.OLD_EPOCH, f"{problem}; start it again")
        packet.frame = self._robot.frame(packet.frame)
        resolve = self._robot.ee_frame
        packet.arms = tuple([replace(a, ee_frame=resolve(a.id, a.ee_frame)) for a in packet.arms])
        check_against_robot(packet, self._robot)
        peer, ownership = self._peers[address], self._ownership
        peer.name = name = str(packet.session_id) or address
        if self._stopping:
            if not wire.asks_stop(message):
                self._stopping.pop(address, None)
            self._expire_stops(now)
        new_run = ownership.owner(now) != name
        packet.anchor = packet.anchor or Anchoring(self._parameters.anchor)
        ownership.admit(name, packet, now, bool(self._stopping), self._robot.state_age(now))

        if ignored := self.engagement.why_ignored(ownership.clutch):
            cure = "release the clutch and engage it again"
            self._refuse(Refusal(Refused.RELEASE_CLUTCH, f"{ignored}; {cure}"), address, now)
        elif peer.refusal and (
            now - peer.refused_at > _REFUSAL_MEMORY or peer.refusal.reason == Refused.RELEASE_CLUTCH
        ):
            peer.refusal = None
        if new_run:
            self._quality = Quality()
        self._quality.add(packet.seq, packet.t, now)
        targets = Targets(
            now,
            address,
            seq=packet.seq,
            t=packet.t,
            clutch=self.engagement.allows(ownership.clutch),
            estop=bool(self._stopping),
            inputs="" if packet.inputs is None else wire.encode(packet.inputs).decode(),
            arms=packet.arms,
            reset_count=ownership.reset_count,
            engage_count=ownership.engage_count,
            clutch_count=ownership.clutch_count,
            estop_count=self._estop_count,
            clear_count=ownership.clear_count,
            clutch_ignored=ignored,
            torso_lift=packet.torso_lift,
            torso_turn=packet.torso_turn,
            torso_joints=packet.torso_joints,
            **{key: kind(getattr(packet, key) or "") for key, kind in wire.OPTIONS.items()},
        )
        self._publish(targets)

    def _publish(self, targets: Targets) -> None:
        self._on_targets(targets)
        if self._unread and self._latest:
            targets = superseding(self._latest, targets)
        self._latest, self._unread = targets, True

    def _expire_stops(self, now: float) -> None:
        timeout = self._parameters.timeout
        self._stopping = {who: at for who, at in self._stopping.items() if now - at <= timeout}

    def _update_stop(self, now: float) -> None:
        """Publish any change that a sender other than the owner has made to the stop."""
        self._expire_stops(now)
        old = self._latest or Targets(now)
        stop = (bool(self._stopping), self._estop_count, self._ownership.clear_count)
        if stop != (old.estop, old.estop_count, old.clear_count):
            self._publish(replace(old, estop=stop[0], estop_count=stop[1], clear_count=stop[2]))

    def _update_clutch(self) -> None:
        """Release the clutch in the latest targets if an interruption has come since their packet."""
        self.engagement.poll()
        latest = self._latest
        if (
            latest
            and latest.clutch
            and (why := self.engagement.why_ignored(self._ownership.clutch))
        ):
            self._publish(replace(latest, clutch=False, clutch_ignored=why))

    def _refuse(self, refusal: Refusal, address: str, now: float) -> None:
        peer = self._peers[address]
        peer.refusal, peer.refused_at = refusal.with_traceback(None), now
        self.last_refused = address, refusal
        self._refusals[refusal.reason] += 1
        if now - self._logged.get(refusal.reason, -math.inf) >= LOG_INTERVAL:
            self._logged[refusal.reason] = now
            self._log(f"refused {self.last_refusal} ({self._refusals[refusal.reason]} so far)")

    def _answer(self, message: Message, address: str, now: float) -> EeState:
        peer, is_stop = self._peers[address], wire.asks_stop(message)
        name, refusal = peer.name, peer.refusal
        try:
            request = checked(message, StateRequest)
            name = (given := session_name(request.session_id)) or name
            has_subject = request.about in ("drives", "joints", "scene")
            answer = self._robot.describe(
                None if has_subject else request.frame, name == self._ownership.last_owner
            )
            if answer.torso and request.about in ("drives", "joints"):
                answer.torso.joints, answer.torso.measured = self._robot.torso_joints()
            if request.about == "drives":
                answer.drives = self._robot.drives()
            elif request.about == "joints":
                answer.joints = self._robot.joints()
            elif request.about == "scene":
                reply = (
                    None if is_stop else self._run_command(request, given or address, address, now)
                )
                answer.scene = reply or self._robot.scene(int(request.page))
        except Refusal as fault:
            answer, refusal = self._robot.describe(None), fault
        answer.t, answer.seq = round(now, 6), self._latest.seq if self._latest else 0
        answer.owner = bool(name) and name == self._ownership.owner(now)
        answer.epoch, answer.interruption = self.epoch(address), self.engagement.reason or ""
        if refusal:
            answer.refusal, answer.refused = refusal.reason, str(refusal)[:200]
        if is_stop:  # The next tick latches the stop, whatever else happens.
            answer.state = State.ESTOPPED
        if self._key is not None:
            answer.nonce = self._nonces.current(now)
        return answer

    def _run_command(
        self, request: StateRequest, name: str, address: str, now: float
    ) -> SceneReport | None:
        """Return the reply to the command in `request`, or None if it has no command."""
        epoch, veto = self.epoch(address), None
        if request.fresh_scene:
            if self._stopping or self._robot.is_stopped():
                veto = Failure.ESTOPPED, "the emergency stop is latched; clear it first"
            elif driver := self._other_driver(name, now):
                veto = Failure.NOT_OWNER, f"{driver[:40]} is driving; try again once it lets go"
            reply = self.scene_resets.reply(request.fresh_scene, name, epoch, now, veto)
            return SceneReport(fresh_scene=reply)
        if request.episode:  # One person may keep episodes while another drives.
            return SceneReport(
                episode=self.episode_commands.reply(request.episode, name, epoch, now)
            )
        return None

    def _begin_reset(self, job: Job[SceneReset], name: str, now: float) -> None:
        self.engagement.interrupt(Interruption.RESET)  # Old targets must not act on the new scene.
        epoch = self.epoch("")

        def is_still_allowed() -> bool:
            with self._lock:
                return self.epoch("") == epoch and not self._other_driver(name, now)

        job.is_still_allowed = is_still_allowed

    def _other_driver(self, name: str, now: float) -> str:
        owner = self._ownership.owner(now)
        return owner if owner != name and self.engagement.allows(self._ownership.clutch) else ""
