"""The Link card: who owns the arms, how good that link is, and why packets were refused."""

import math
from collections import Counter
from typing import Any

from aim_teleop_ros.console.cell import Diagnosis
from aim_teleop_ros.link.terms import Refused

_RECENT = 6.0  # s for which the latest refusal is shown
_FIGURES = (
    ("Packet rate", "packet_rate_hz", "{:.0f} Hz"),
    ("Loss", "loss_percent", "{:.1f} %"),
    ("Jitter", "jitter_ms", "{:.1f} ms"),
    ("Added delay", "added_delay_ms", "{:.1f} ms"),
    ("Refused", "refused", "{:.0f}"),
)
_IN_WORDS: dict[str, str] = {
    Refused.OUT_OF_ORDER: "out of order",
    Refused.NOT_OWNER: "sent while another sender drove",
    Refused.RELEASE_CLUTCH: "sent before taking hold again",
    Refused.OLD_EPOCH: "sent before taking hold again",
    Refused.AWAITS_RESUME: "sent before taking hold again",
    Refused.UNKNOWN_FRAME: "in a frame that cannot be used",
    Refused.ARM_FRAME: "in a frame that cannot be used",
    Refused.STALE_FRAME: "in a frame that cannot be used",
    Refused.BAD_SIGNATURE: "not signed properly",
    Refused.BAD_NONCE: "not signed properly",
    Refused.REPLAYED: "not signed properly",
    Refused.OVERLOADED: "too many at once",
    Refused.TOO_MANY_SENDERS: "too many at once",
    Refused.NO_ROBOT: "sent before the robot was there",
    Refused.WRONG_PORT: "sent to the wrong port",
}


def _in_words(reason: str) -> str:
    return _IN_WORDS.get(reason, "badly formed")


def _figure(text: str | None, form: str) -> str:
    try:
        return form.format(float(text or ""))
    except ValueError:
        return "–"  # noqa: RUF001


class LinkCard:
    def __init__(self, engage_again: str) -> None:
        self._engage_again, self._refused_at = engage_again, -math.inf

    def shown(
        self, status: Any, ingress: Diagnosis | None, is_ours: bool, now: float
    ) -> dict[str, Any]:
        """Return the card's texts. `is_ours` says whether this console owns the arms."""
        values, owner = ingress.values if ingress else {}, status.owner if status else ""
        figures = [
            (label, _figure(values.get(key) if owner or key == "refused" else None, form))
            for label, key, form in _FIGURES
        ]
        latency = str(1e3 * status.latency) if owner else None
        figures.insert(1, ("Latency", _figure(latency, "{:.1f} ms")))
        counts = Counter[str]()
        for key, count in values.items():
            if key.startswith("refused.") and count.isdecimal():
                counts[_in_words(key.removeprefix("refused."))] += int(count)
        if is_refusing := bool(ingress and ingress.level):
            self._refused_at = now
        address, reason, detail = (
            values.get(f"last_refusal.{key}", "") for key in ("sender", "reason", "detail")
        )
        detail = self._engage_again if reason == Refused.RELEASE_CLUTCH else detail
        is_recent = bool(reason) and now - self._refused_at < _RECENT
        return {
            "owner": "this console" if is_ours else owner or "nobody",
            "is_ours": is_ours,
            "figures": figures,
            "reasons": ", ".join(f"{count} {words}" for words, count in counts.items()),
            "refusal": f"a packet from {address} was {_in_words(reason)}: {detail}" * is_recent,
            "refusing": is_refusing,
        }
