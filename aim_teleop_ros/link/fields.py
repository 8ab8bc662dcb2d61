"""Checking a JSON object against a msgspec struct, with a refusal that names the field at fault."""

import reprlib
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.terms import Refused

Message = dict[str, Any]
S = TypeVar("S", bound=Struct)

_brief = reprlib.Repr()
_brief.maxlevel, _brief.maxstring = 2, 40


class Refusal(TeleopError):
    """A packet that changes nothing. `reason` is its code, and `detail` says what would do."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason, self.detail = reason, detail


def expects(words: str, reason: Refused = Refused.BAD_FIELD) -> Meta:
    """Annotate a field with the `words` for its valid values, and the `reason` for refusing others."""
    return Meta(description=words, extra={"reason": reason})


def _whole(low: int, high: int) -> Any:
    """Return the type of an integer from `low` to below `high`, which may be written as a float."""
    as_float = Meta(ge=low, lt=high, multiple_of=1)
    return Annotated[int, Meta(ge=low, le=high - 1)] | Annotated[float, as_float]


Integer32: Any = _whole(0, 1 << 32)
Integer63: Any = _whole(0, 1 << 63)
One: Any = _whole(1, 2)
Flag = Annotated[bool | Annotated[float, Meta(ge=0, le=1, multiple_of=1)], expects("0 or 1")]
Name = Annotated[str, expects("a name")]
Real = Annotated[float, Meta(ge=-1e308, le=1e308)]
SessionId = Annotated[str | int | Annotated[float, Meta(multiple_of=1)], expects("a name")]


def session_name(session_id: str | float) -> str:
    """Return a `session_id`, which may be a number, as text."""
    return session_id if isinstance(session_id, str) else str(int(session_id))


def wrong(field: str, value: object, expected: str, reason: Refused = Refused.BAD_FIELD) -> Refusal:
    """Return the refusal of `value` in `field`, where None stands for a missing value."""
    if value is None:
        return Refusal(Refused.MISSING_FIELD, f"{field} is missing; expected {expected}")
    shown = "an object" if type(value) is dict else _brief.repr(value)[:40]
    shown = shown.encode("ascii", "backslashreplace").decode()
    return Refusal(reason, f"{field} is {shown}; expected {expected}")


def checked(message: Message, kind: type[S], prefix: str = "") -> S:
    """Return `message` as a `kind`, each of whose fields is annotated by `expects`.

    A null counts as absent, and unknown keys are ignored. Raises `Refusal` for the first field that
    is missing, has the wrong form or holds unprintable text; `prefix` goes before its name.
    """
    if None in message.values():
        message = {name: value for name, value in message.items() if value is not None}
    try:
        result = msgspec.convert(message, kind)
        if "".join([x for x in msgspec.structs.astuple(result) if type(x) is str]).isprintable():
            return result
    except msgspec.ValidationError:
        pass
    field = next(f for f in msgspec.structs.fields(kind) if not _fits(message.get(f.name), f))
    meta = field.type.__metadata__[-1]
    raise wrong(prefix + field.name, message.get(field.name), meta.description, **meta.extra)


def _fits(value: object, field: msgspec.structs.FieldInfo) -> bool:
    if value is None:
        return not field.required
    try:
        msgspec.convert(value, field.type)
    except msgspec.ValidationError:
        return False
    return not isinstance(value, str) or value.isprintable()
