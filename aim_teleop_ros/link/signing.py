"""Keys, signatures, and the nonces that prevent replay attacks."""

import hmac
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.files import read_text
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.link.terms import Refused

NONCE_PERIOD = 5.0  # s
NONCE_LIFE = 10.0  # s
MIN_KEY_BYTES = 16
UNSIGNED = "none"  # as `key_file`, to say that unsigned senders are meant
_MAX_SESSIONS = 1024


def write_key(path: str | Path) -> None:
    try:
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secrets.token_hex(32) + "\n")
    except FileExistsError:
        raise TeleopError(
            f"{path} exists, and a key is never overwritten; choose another name"
        ) from None
    except OSError as error:
        raise TeleopError(
            f"{path}: {error.strerror}; choose a place that you can write to"
        ) from None


def read_key(path: str | Path | None) -> bytes | None:
    """Return the key in the file at `path`, or None if the path is empty or "none"."""
    if not path or path == UNSIGNED:
        return None
    try:
        key = bytes.fromhex(read_text(path).strip())
    except ValueError:
        key = b""
    if len(key) < MIN_KEY_BYTES:
        raise TeleopError(
            f"{path}: not a key; expected {2 * MIN_KEY_BYTES} or more hex digits, from `aim-teleop keygen`"
        )
    return key


def _signature(body: bytes, key: bytes) -> bytes:
    return hmac.digest(key, body, "sha256").hex().encode()


def sign(body: bytes, key: bytes | None) -> bytes:
    return body if key is None else body + b"\n" + _signature(body, key)


def verified(datagram: bytes, key: bytes | None) -> bytes:
    """Return the JSON in `datagram`. Raises `Refusal` if there is a `key` and the signature is wrong."""
    if key is None:
        return datagram
    body, _, signature = datagram.rpartition(b"\n")
    if len(signature) != 64 or not hmac.compare_digest(signature, _signature(body, key)):
        raise Refusal(
            Refused.BAD_SIGNATURE, "unsigned or wrongly signed; give the sender the same --key-file"
        )
    return body


@dataclass(slots=True)
class _Nonce:
    text: str
    made: float
    highest_seq: dict[str, int] = field(default_factory=dict)


class Nonces:
    def __init__(self) -> None:
        self._recent: list[_Nonce] = []

    def current(self, now: float) -> str:
        if not self._recent or now - self._recent[-1].made >= NONCE_PERIOD:
            self._recent = [*self._recent[-1:], _Nonce(secrets.token_hex(8), now)]
        return self._recent[-1].text

    def spend(self, text: object, session_id: str, seq: int, now: float) -> None:
        """Record a packet's `seq`. Raises `Refusal` unless its nonce is valid and its `seq` is new."""
        honoured = [nonce for nonce in self._recent if now - nonce.made <= NONCE_LIFE]
        nonce = next((each for each in honoured if each.text == text), None)
        if nonce is None:
            raise Refusal(
                Refused.BAD_NONCE, "nonce is missing or expired; echo the one in a fresh ee_state"
            )
        if any(seq <= each.highest_seq.get(session_id, -1) for each in honoured):
            raise Refusal(
                Refused.REPLAYED, f"seq {seq} is used up; raise it, or send a new session_id"
            )
        # Forgetting a session to make room would let its packets be played again.
        if session_id not in nonce.highest_seq and len(nonce.highest_seq) >= _MAX_SESSIONS:
            raise Refusal(Refused.TOO_MANY_SENDERS, "keep one session_id for a whole run")
        nonce.highest_seq[session_id] = seq
