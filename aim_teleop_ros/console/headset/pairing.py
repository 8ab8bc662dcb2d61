"""One-time pairing codes, and the tokens that they are exchanged for. Neither outlives the process."""

import math
import re
import secrets
from collections import deque
from collections.abc import Callable

DIGITS = 8
FREE_TRIES, TRY_PERIOD = 5, 5.0  # All devices together get that many tries, then one in each 5 s.
_MAX_DEVICES = 16


class Throttled(Exception):
    """Too many wrong codes were tried, so this one was not checked."""

    def __init__(self, seconds: float) -> None:
        self.seconds = math.ceil(seconds)


class Pairing:
    """Issues codes. `announce` is called with the first, and with a new one after each is used."""

    def __init__(self, announce: Callable[[str], object]) -> None:
        self._announce = announce
        self._tokens: deque[str] = deque(maxlen=_MAX_DEVICES)
        self._paid_until = -math.inf  # for the wrong tries so far
        self._renew()

    def _renew(self) -> None:
        self._code = f"{secrets.randbelow(10**DIGITS):0{DIGITS}d}"
        self._announce(self._code)

    def redeem(self, typed: str, now: float) -> str:
        """Return a token for the `typed` code, or an empty string if it is wrong. Raises `Throttled`."""
        if (wait := self._paid_until - now - (FREE_TRIES - 1) * TRY_PERIOD) > 0.0:
            raise Throttled(wait)
        if not secrets.compare_digest(re.sub(r"[\s-]", "", typed).encode(), self._code.encode()):
            self._paid_until = max(self._paid_until, now) + TRY_PERIOD
            return ""
        self._tokens.append(token := secrets.token_urlsafe(32))
        self._renew()
        return token

    def knows(self, token: str) -> bool:
        return any(secrets.compare_digest(token.encode(), each.encode()) for each in self._tokens)
