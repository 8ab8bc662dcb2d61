"""The exception that this package raises for faults that the user can fix."""

import difflib
from collections.abc import Iterable

# Python calls these spaces and joiners unprintable, but French, Persian and Japanese are written with them.
_HARMLESS = "\u00a0\u202f\u3000\u200c\u200d"


class TeleopError(Exception):
    """A fault that the user can fix. Its message is one line that gives the cause and the fix."""


def printable(text: str) -> str:
    """Replace control characters in untrusted `text`, so that it is safe to print in a terminal."""
    return "".join(each if each.isprintable() or each in _HARMLESS else "?" for each in text)


def expected(name: object, valid: Iterable[str]) -> str:
    """Return a hint for an unknown `name`: the closest of the `valid` names, or else all of them."""
    names = list(valid)
    nearest = difflib.get_close_matches(str(name), names, n=1, cutoff=0.75)
    return f"did you mean {nearest[0]}?" if nearest else f"expected one of {', '.join(names)}"
