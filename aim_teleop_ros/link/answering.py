"""The rate limit on answers. An answer costs far more time and bandwidth than its request."""

from dataclasses import dataclass, field

from aim_teleop_ros.link.recent import LastSecond, Recent

PER_HOST = 50  # answers a second
IN_ALL = 250  # answers a second to all but the owner, since a source address can be forged
OWNERS_SHARE = 25  # the most of its host's answers that are kept for the owner


@dataclass(slots=True)
class _Host:
    answers: LastSecond = field(default_factory=lambda: LastSecond(PER_HOST))
    others_answers: LastSecond = field(default_factory=lambda: LastSecond(PER_HOST))
    owners_requests: LastSecond = field(default_factory=lambda: LastSecond(OWNERS_SHARE))


class AnswerBudget:
    """Limits answers by host. The owner's share is reserved, since a sender that gets none releases."""

    def __init__(self) -> None:
        self._hosts = Recent(_Host)
        self._others_answers = LastSecond(IN_ALL)

    def take(self, address: str, is_owner: bool, now: float) -> bool:
        """Return whether the host at `address` may have an answer now, and count that answer."""
        if not is_owner and self._others_answers.count(now) >= IN_ALL:
            return False
        host = self._hosts[address]
        if is_owner:
            host.owners_requests.add(now)
        elif host.others_answers.count(now) + host.owners_requests.count(now) >= PER_HOST:
            return False
        if host.answers.count(now) >= PER_HOST:
            return False
        host.answers.add(now)
        if not is_owner:
            host.others_answers.add(now)
            self._others_answers.add(now)
        return True
