"""The one error that the product raises on purpose."""

import difflib
from collections.abc import Iterable


class TeleopError(Exception):
    """A fault that the user can cure. Its text is one line: what, where, and what would do."""


def expected(name: object, valid: Iterable[str]) -> str:
    """The end of a message about an unknown `name`: the nearest valid one, or else all of them."""
    names = list(valid)
    nearest = difflib.get_close_matches(str(name), names, n=1, cutoff=0.75)
    return f"did you mean {nearest[0]}?" if nearest else f"expected one of {', '.join(names)}"
