"""Reading the files that people type: any usual encoding, and errors that name file, key and cure."""

import codecs
import json
import math
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect
import yaml

from aim_teleop_ros.errors import TeleopError, expected

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 100_000  # Bounds what YAML aliases can expand to.

T = TypeVar("T")


def read_text(path: str | Path, max_bytes: int = MAX_BYTES) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with plain newlines and no byte-order mark."""
    try:
        with open(Path(path).expanduser(), "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise TeleopError(f"{path}: {error.strerror}; check the path") from None
    if len(data) > max_bytes:
        raise TeleopError(f"{path}: larger than the limit of {max_bytes >> 20} MiB; check the path")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    raise TeleopError(f"{path}: not a text file; save it as UTF-8")


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{key.value} is given twice; remove one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 1e-3 as text and 010 as eight; people mean neither.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"),
    "-+.0123456789",
)
_Loader.add_constructor(
    "tag:yaml.org,2002:int",
    lambda _, node: int(node.value) if re.fullmatch(r"[-+]?\d+", node.value) else node.value,
)


def without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(f"{key} is given twice; remove one")
        result[key] = value
    return result


def read_data(path: str | Path) -> Any:
    """The plain data in a .json file, or in a YAML file of any other name."""
    text = read_text(path)
    try:
        if Path(path).suffix.lower() == ".json":
            data = json.loads(text, object_pairs_hook=without_duplicates)
        else:
            data = yaml.load(text, _Loader)
        _check_size(data)
    except json.JSONDecodeError as error:
        cure = (
            "it takes double quotes, no comments and no trailing commas"
            if text.strip()
            else "it is empty"
        )
        raise TeleopError(
            f"{path}: line {error.lineno}: not valid JSON ({error.msg}); {cure}"
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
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
    """The file at `path` as a `schema`; see `convert`."""
    return convert(read_data(path), schema, str(path))


def convert(data: Any, schema: type[T], source: str) -> T:
    """Check `data` against a msgspec `schema`. Errors begin with `source` and name the key.

    Quoted numbers are read as numbers. A field's `Meta(description=...)` completes the sentence
    "expected ...". Unknown keys are errors in structs that set `forbid_unknown_fields`.
    """
    try:
        return msgspec.convert(
            _checked(data, msgspec.inspect.type_info(schema), ""), schema, strict=False
        )
    except ValueError as error:
        raise TeleopError(f"{source}: {str(error).replace('`', '').replace('$.', '')}") from None


def _checked(value: Any, kind: Any, key: str) -> Any:
    """`value` with its numbers read. Walks the schema because msgspec's errors omit dict keys."""
    types: Any = msgspec.inspect
    wanted = ""
    while isinstance(kind, types.Metadata | types.UnionType):
        if isinstance(kind, types.Metadata):
            wanted, kind = _description(kind), kind.type
        elif value is None or len(kind.types) > 2 or not kind.includes_none:
            return value
        else:
            kind = next(each for each in kind.types if not isinstance(each, types.NoneType))

    def refuse(default: str) -> ValueError:
        shown = "empty" if value is None else repr(value)[:60]
        return ValueError(f"{key or 'the file'} is {shown}; expected {wanted or default}")

    if isinstance(kind, types.StructType | types.DictType):
        if not isinstance(value, dict):
            raise refuse("keys with values")
        prefix = f"{key}." if key else ""
        if isinstance(kind, types.StructType):
            return _checked_struct(value, kind, prefix)
        return {k: _checked(v, kind.value_type, f"{prefix}{k}") for k, v in value.items()}
    if isinstance(kind, types.TupleType | types.CollectionType):
        fixed = isinstance(kind, types.TupleType)
        if not isinstance(value, list | tuple) or (fixed and len(value) != len(kind.item_types)):
            raise refuse(f"a list of {len(kind.item_types)} values" if fixed else "a list")
        return [
            _checked(item, kind.item_types[i] if fixed else kind.item_type, f"{key}[{i}]")
            for i, item in enumerate(value)
        ]
    if isinstance(kind, types.FloatType | types.IntType):
        number = _number(value, kind)
        if number is None:
            low, high = (
                (kind.gt if kind.ge is None else kind.ge),
                (kind.lt if kind.le is None else kind.le),
            )
            raise refuse(
                "a number" if low is None or high is None else f"a number from {low} to {high}"
            )
        return number
    if isinstance(kind, types.BoolType):
        if str(value).lower() not in ("true", "false", "1", "0"):
            raise refuse("true or false")
        return str(value).lower() in ("true", "1")
    if isinstance(kind, types.LiteralType) and value not in kind.values:
        raise refuse(f"one of {', '.join(map(str, kind.values))}")
    if isinstance(kind, types.StrType) and not (
        isinstance(value, str)
        and len(value) >= (kind.min_length or 0)
        and re.search(kind.pattern or "", value)
    ):
        raise refuse("text")
    return value


def _description(kind: Any) -> str:
    return str((getattr(kind, "extra_json_schema", None) or {}).get("description", ""))


def _checked_struct(value: dict[Any, Any], kind: Any, prefix: str) -> dict[str, Any]:
    fields = {field.encode_name: field for field in kind.fields}
    for name in value:
        if name not in fields and kind.forbid_unknown_fields:
            raise ValueError(f"{prefix}{name} is not a known key; {expected(name, fields)}")
    for name, field in fields.items():
        if field.required and name not in value:
            wanted = _description(field.type)
            raise ValueError(
                f"{prefix}{name} is missing; {f'expected {wanted}' if wanted else 'add it'}"
            )
    return {k: _checked(v, fields[k].type, prefix + k) for k, v in value.items() if k in fields}


def _number(value: Any, kind: Any) -> float | int | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    whole = isinstance(kind, msgspec.inspect.IntType)
    if (
        isinstance(value, bool)
        or not math.isfinite(number)
        or (whole and not number.is_integer())
        or (kind.ge is not None and number < kind.ge)
        or (kind.gt is not None and number <= kind.gt)
        or (kind.le is not None and number > kind.le)
        or (kind.lt is not None and number >= kind.lt)
    ):
        return None
    return (value if isinstance(value, int) else int(number)) if whole else number
