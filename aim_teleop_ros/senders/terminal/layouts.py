"""Mapping the letters of other alphabets to the keys in the same places on a US keyboard."""

_KEYS = "qwertyuiopasdfghjklzxcvbnm"
_LAYOUTS = {
    name: dict(zip(letters, _KEYS, strict=True)) | more
    for name, letters, more in (
        ("Russian", "йцукенгшщзфывапролдячсмить", {"і": "s", "ў": "o"}),  # noqa: RUF001
        ("Greek", ";ςερτυθιοπασδφγηξκλζχψωβνμ", {}),
        ("Hebrew", "/'קראטוןםפשדגכעיחלךזסבהנמצ", {}),
    )
}
_AMBIGUOUS = "Σ"  # It is Shift with either W or S.


class Layout:
    """Tracks the layout of the last letter typed. `remark` tells the operator if it is not Latin."""

    def __init__(self) -> None:
        self._keys: dict[str, str] = {}
        self.remark = ""

    def key_of(self, letter: str) -> str:
        """Return the lower-case US key for `letter`. An unknown letter is returned unchanged."""
        lower = letter.lower()
        if letter.isalpha() and letter.isascii():
            self._keys, self.remark = {}, ""
        elif letter.isalpha() and lower not in self._keys:
            name = next((name for name, keys in _LAYOUTS.items() if lower in keys), "")
            self._keys = _LAYOUTS.get(name, {})
            self.remark = (
                f"Keys are read by their places on a {name} keyboard"
                if name
                else f"{letter} is not a known key; switch to a Latin layout"
            )
        return lower if letter == _AMBIGUOUS else self._keys.get(lower, lower)
