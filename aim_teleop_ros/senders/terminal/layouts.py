"""A terminal tells letters, not keys. These take other alphabets back to the keys of a US keyboard."""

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
    """That of the last letter typed. `remark` is for the operator; it is empty for Latin letters."""

    def __init__(self) -> None:
        self._keys: dict[str, str] = {}
        self.remark = ""

    def key_of(self, letter: str) -> str:
        """In lower case. A letter that is not known stays as it is, and so does nothing."""
        lower = letter.lower()
        if letter.isalpha() and letter.isascii():
            self._keys, self.remark = {}, ""
        elif letter.isalpha() and lower not in self._keys:
            name = next((name for name, keys in _LAYOUTS.items() if lower in keys), "")
            self._keys = _LAYOUTS.get(name, {})
            self.remark = (
                f"Keys are read by their places on a {name} keyboard"
                if name
                else f"{letter} is no key here; switch to a Latin layout"
            )
        return lower if letter == _AMBIGUOUS else self._keys.get(lower, lower)
