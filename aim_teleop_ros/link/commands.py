"""Delivering a command exactly once over UDP: the sender repeats it, and the receiver runs it once."""

import math
from collections.abc import Callable
from typing import Generic, TypeVar

from aim_teleop_ros.link.answers import Reply
from aim_teleop_ros.link.recent import Recent
from aim_teleop_ros.link.requests import Command
from aim_teleop_ros.link.terms import Failure, Outcome

C = TypeVar("C", bound=Command)
Veto = tuple[Failure, str]  # why a command may not run, as a code and in words

LIFE = 3.0  # s after its `t`, within which a command may run
NO_RECORDER = "no recorder is running; launch with episodes:=FOLDER"
_REPEAT = 0.2  # s
_TIMEOUT = LIFE + 1.0  # s with no reply, after which the sender gives up
_STAMP_ERROR = 0.05  # s by which a datagram may seem to arrive before the answer that it quotes


class Job(Generic[C]):
    """A command that the receiver has heard. Its executor calls `finish` or `fail`, from any thread."""

    def __init__(self, command: C) -> None:
        self.command, self.reply = command, Reply(command.t, Outcome.WORKING, "")
        self.is_still_allowed: Callable[[], bool] = lambda: True

    def finish(self, message: str) -> None:
        self.reply = Reply(self.command.t, Outcome.DONE, message[:200])

    def fail(self, reason: Failure, message: str) -> None:
        self.reply = Reply(self.command.t, Outcome.FAILED, message[:200], reason)


class CommandServer(Generic[C]):
    """The receiver's end for one kind of command.

    Set `start` to a function that begins a job without blocking. Until then, every command fails
    with the message `not_served`.
    """

    def __init__(
        self, not_served: str, on_accept: Callable[[Job[C], str, float], object] | None = None
    ) -> None:
        self.start: Callable[[Job[C]], object] = lambda j: j.fail(Failure.NOT_SERVED, not_served)
        self._on_accept = on_accept
        self._jobs = Recent[list[Job[C]]](list)  # each list holds at most one job
        self._last: Job[C] | None = None
        self._last_at = -math.inf

    def reply(
        self, command: C, sender: str, epoch: str, now: float, veto: Veto | None = None
    ) -> Reply:
        """Start `command` if it is new, current and has no `veto`, and return its progress."""
        if not (known := self._jobs[f"{command.t} {sender}"]):
            known.append(job := Job(command))
            if veto := veto or self._why_stale(command, epoch, now):
                job.fail(*veto)
            else:
                self._last, self._last_at = job, max(now, command.t)
                if self._on_accept:
                    self._on_accept(job, sender, now)
                self.start(job)
        return known[0].reply

    def _why_stale(self, command: C, epoch: str, now: float) -> Veto | None:
        if not -_STAMP_ERROR <= now - command.t <= LIFE:
            return Failure.TOO_LATE, "the request came too late; ask again"
        is_busy = self._last and self._last.reply.outcome == Outcome.WORKING
        if command.t <= self._last_at or is_busy:
            return Failure.SUPERSEDED, "another request came first; ask again"
        if not command.is_valid_in(epoch):
            return Failure.OLD_EPOCH, "there was a stop, a reset or a restart meanwhile; ask again"
        return None


class CommandClient(Generic[C]):
    """The sender's end for one kind of command. `reply` is the latest command's progress."""

    def __init__(self, send: Callable[[C], object]) -> None:
        self._send = send
        self.pending: C | None = None
        self.reply: Reply | None = None
        self._sent = self.replied_at = -math.inf

    def submit(self, command: C, now: float) -> None:
        self.pending, self._sent = command, -math.inf
        self.hear(Reply(command.t, Outcome.WORKING, ""), now)
        self.repeat(now)

    def repeat(self, now: float) -> None:
        """Send the pending command again if that is due, or give up on it. Call this in every cycle."""
        if self.pending and now - self.replied_at > _TIMEOUT:
            self.fail(
                Failure.NO_ANSWER, "no answer came; check whether it happened, and ask again", now
            )
        elif self.pending and now - self._sent >= _REPEAT:
            self._sent = now
            self._send(self.pending)

    def hear(self, reply: Reply, now: float) -> None:
        if self.pending and reply.t == self.pending.t:
            self.reply, self.replied_at = reply, now
            self.pending = self.pending if reply.outcome == Outcome.WORKING else None

    def fail(self, reason: Failure, message: str, now: float) -> None:
        self.pending, self.replied_at = None, now
        self.reply = Reply(now, Outcome.FAILED, message, reason)
