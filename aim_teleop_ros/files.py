"""Reads files that people edit, with errors that name the file, the key and the fix."""

import codecs
import contextlib
import copy
import functools
import json
import math
import re
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
import yaml

from aim_teleop_ros.errors import TeleopError, expected

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 100_000  # Bounds what YAML aliases can expand to.
_PLAIN_WORDS = {bool: "true or false", str: "text", dict: "keys with values", list: "a list"}

T = TypeVar("T")


def _as_cp1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("aim_teleop_cp1252", _as_cp1252)


def decode(data: bytes) -> str | None:
    """Return `data` as text with plain newlines, or None if it is binary.

    It may be UTF-8 or UTF-16. Any byte that is not valid there is read as Windows-1252.
    """
    text = data.decode(json.detect_encoding(data), "aim_teleop_cp1252").rstrip("\0")
    return None if "\0" in text else re.sub(r"\r\n?", "\n", text)


def _read_bytes(path: str | Path, max_bytes: int) -> bytes:
    try:
        with open(Path(path).expanduser(), "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise TeleopError(f"{path}: {error.strerror}; check the path") from None
    if len(data) > max_bytes:
        raise TeleopError(f"{path}: larger than the limit of {max_bytes >> 20} MiB; check the path")
    return data


def read_text(path: str | Path, max_bytes: int = MAX_BYTES) -> str:
    """Return the text of a UTF-8, UTF-16 or Windows-1252 file, without any byte-order mark.

    Raises TeleopError if the file cannot be read, is larger than `max_bytes`, or is not text.
    """
    if (text := decode(_read_bytes(path, max_bytes))) is None:
        raise TeleopError(f"{path}: not a text file; save it as UTF-8")
    return text.replace("\xa0", " ")


def read_secret(path: str | Path) -> str:
    """Return the one line in a UTF-8 file. A secret is too short for its encoding to be guessed."""
    with contextlib.suppress(UnicodeDecodeError):
        if "\0" not in (text := _read_bytes(path, MAX_BYTES).decode("utf-8-sig")):
            return text.rstrip("\r\n")
    raise TeleopError(f"{path}: not UTF-8 text; save it as UTF-8")


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Refuse a repeated key, and read every key as text, even `on` or `1`."""
        node, seen = super().compose_mapping_node(anchor), set()
        for place, (key, value) in enumerate(node.value):
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{key.value} is given twice; remove one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                if key.value != "<<":
                    node.value[place] = (yaml.ScalarNode(self.DEFAULT_SCALAR_TAG, key.value), value)
        return node


# YAML 1.1 reads 1e-3 as text and 010 as eight; these rules read both as people mean them.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"),
    "-+.0123456789",
)
_Loader.add_constructor(
    "tag:yaml.org,2002:int",
    lambda _, node: int(node.value) if re.fullmatch(r"[-+]?\d+", node.value) else node.value,
)
_parse_yaml = functools.lru_cache(8)(functools.partial(yaml.load, Loader=_Loader))


def without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(f"{key} is given twice; remove one")
        result[key] = value
    return result


def read_data(path: str | Path) -> Any:
    """Return the data in a .json file, or in a YAML file of any other name; or raise TeleopError."""
    text = read_text(path)
    try:
        if Path(path).suffix.lower() == ".json":
            data = json.loads(text, object_pairs_hook=without_duplicates)
        else:
            data = copy.deepcopy(_parse_yaml(text))
        _check_size(data)
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}: not valid JSON ({error.msg})"
        rules = "it takes double quotes, no comments and no trailing commas"
        raise TeleopError(
            f"{path}: {problem}; {rules if text.strip() else 'it is empty'}"
        ) from None
    except yaml.MarkedYAMLError as error:
        line, index = (mark.line + 1, mark.index) if (mark := error.problem_mark) else (1, 0)
        hint = "; indent with spaces, not tabs" if text.startswith("\t", index) else ""
        raise TeleopError(f"{path}: line {line}: {error.problem}{hint}") from None
    except RecursionError:
        raise TeleopError(f"{path}: nested deeper than the limit of {MAX_DEPTH} levels") from None
    except (ValueError, yaml.YAMLError) as error:
        raise TeleopError(f"{path}: {' '.join(str(error).split())}") from None
    return data


def _check_size(data: Any) -> None:
    pending = [(data, 0)]
    for _ in range(MAX_VALUES):
        if not pending:
            return
        value, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(value, dict | list):
            children = value.values() if isinstance(value, dict) else value
            pending.extend((child, depth + 1) for child in children)
    raise ValueError(f"holds more than the limit of {MAX_VALUES} values")


def load(path: str | Path, schema: type[T]) -> T:
    """Read the file at `path` and return it as a `schema`, with the checks of `convert`."""
    return convert(read_data(path), schema, str(path))


def load_written(path: Path, schema: type[T]) -> T:
    """Do as `load` for a JSON file that this package writes, many times faster unless it was edited."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        return msgspec.json.decode(path.read_bytes(), type=schema)
    return load(path, schema)


def convert(data: Any, schema: type[T], source: str) -> T:
    """Return `data` as a msgspec `schema`, or raise a TeleopError that names `source` and the key.

    Quoted numbers are read as numbers, and a choice may be in any case. A field's
    `Meta(description=...)` completes the sentence "expected ...". Unknown keys are errors in
    structs that set `forbid_unknown_fields`.
    """
    try:
        return _converted(data, schema, "")
    except ValueError as error:
        raise TeleopError(f"{source}: {error}") from None


def _converted(value: Any, schema: Any, key: str) -> Any:
    """Convert `value` from the inside out, because msgspec's errors name neither value nor key."""
    kind, meta = _unwrapped(schema)
    prefix, args = f"{key}." if key else "", get_args(kind)
    origin, fields = get_origin(kind) or kind, _fields(kind)
    read = value
    if isinstance(value, dict) and origin is dict:
        read = {k: _converted(v, args[1], f"{prefix}{k}") for k, v in value.items()}
    elif isinstance(value, dict) and fields:
        known = (k for k in fields if k in value)
        read = value | {k: _converted(value[k], fields[k].type, prefix + k) for k in known}
        _check_keys(value, kind, prefix)
    elif isinstance(value, list | tuple) and origin in (list, tuple):
        items = args if _length(kind) else args[:1] * len(value)
        if len(items) == len(value):
            read = [_converted(v, items[i], f"{key}[{i}]") for i, v in enumerate(value)]
    if value is not None:
        schema = Annotated[kind, meta]  # Otherwise the text "null" would be read as None.
    try:
        return msgspec.convert(_as_meant(read, kind), schema, strict=False)
    except msgspec.ValidationError as error:
        if isinstance(value, dict) and (fields or origin in (Union, UnionType)):
            # A struct's own __post_init__ has refused it, or no member of a union matches.
            raise ValueError(f"{key or 'the file'}: {error.__cause__ or error}") from None
    shown = "empty" if value is None else repr(value)[:60]
    raise ValueError(f"{key or 'the file'} is {shown}; expected {_wanted(kind, meta)}")


def _check_keys(value: dict[str, Any], kind: Any, prefix: str) -> None:
    """Raise ValueError if `value` has a key that the struct `kind` forbids, or lacks one."""
    fields, config = _fields(kind), kind.__struct_config__
    for name in value if config.forbid_unknown_fields else ():
        if name not in fields and name != config.tag_field:
            raise ValueError(f"{prefix}{name} is not a known key; {expected(name, fields)}")
    for name, field in fields.items():
        if field.required and name not in value:
            wanted = _unwrapped(field.type)[1].description
            advice = f"expected {wanted}" if wanted else "add it"
            raise ValueError(f"{prefix}{name} is missing; {advice}")


def _as_meant(value: Any, kind: Any) -> Any:
    """Read numbers and choices in more spellings than msgspec does, and refuse NaN."""
    if kind in (int, float) and not isinstance(value, int | NoneType):
        with contextlib.suppress(TypeError, ValueError):
            if math.isfinite(number := float(value)):
                return number
        raise msgspec.ValidationError
    if kind is bool and value is not None:
        return str(value)
    return value.lower() if isinstance(value, str) and value.lower() in _choices(kind) else value


def _unwrapped(schema: Any) -> tuple[Any, msgspec.Meta]:
    """Return the type inside any `Annotated` and `| None`, and its constraints."""
    origin, args = get_origin(schema), [each for each in get_args(schema) if each is not NoneType]
    if origin is Annotated:
        return _unwrapped(args[0])[0], args[-1]
    if origin in (Union, UnionType) and len(args) == 1:
        return _unwrapped(args[0])
    return schema, msgspec.Meta()


def _fields(kind: Any) -> dict[str, Any]:
    is_struct = isinstance(kind, type) and issubclass(kind, msgspec.Struct)
    return _fields_of_struct(kind) if is_struct else {}


@functools.cache
def _fields_of_struct(kind: Any) -> dict[str, Any]:
    return {each.encode_name: each for each in msgspec.structs.fields(kind)}


def _length(kind: Any) -> int:
    """Return the length of a fixed-length tuple type, or 0 for any other type."""
    return len(get_args(kind)) if get_origin(kind) is tuple and ... not in get_args(kind) else 0


def _choices(kind: Any) -> list[Any]:
    if isinstance(kind, type) and issubclass(kind, Enum):
        return [each.value for each in kind]
    return list(get_args(kind)) if get_origin(kind) is Literal else []


def _wanted(kind: Any, meta: msgspec.Meta) -> str:
    if meta.description:
        return meta.description
    if choices := _choices(kind):
        return f"one of {', '.join(map(str, choices))}"
    if kind in (int, float):
        low, high = meta.gt if meta.ge is None else meta.ge, meta.lt if meta.le is None else meta.le
        return "a number" if low is None or high is None else f"a number from {low} to {high}"
    if length := _length(kind):
        return f"a list of {length} values"
    origin = get_origin(kind) or kind
    return _PLAIN_WORDS.get(list if origin is tuple else origin, _PLAIN_WORDS[dict])
