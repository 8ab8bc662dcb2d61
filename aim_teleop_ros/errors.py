"""The one error that the product raises on purpose."""

import difflib
from collections.abc import Iterable


class TeleopError(Exception):
    """A fault that the user can cure. Its text is one line: what, where, and what would do."""


def printable(text: str) -> str:
    """Words from a file or the network, which must not be able to work a terminal."""
    return "".join(each if each.isprintable() else "?" for each in text)


def expected(name: object, valid: Iterable[str]) -> str:
    """The end of a message about an unknown `name`: the nearest valid one, or else all of them."""
    names = list(valid)
    nearest = difflib.get_close_matches(str(name), names, n=1, cutoff=0.75)
    return f"did you mean {nearest[0]}?" if nearest else f"expected one of {', '.join(names)}"
