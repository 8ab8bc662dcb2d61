"""Expands a URDF or xacro file into a self-contained URDF that names each mesh by its full path."""

import contextlib
import io
import os
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.files import read_text
from aim_teleop_ros.robot.packages import ADVICE, Packages
from aim_teleop_ros.robot.urdf import FILE, MAX_BYTES, Urdf, parse_urdf, parse_xml

_PACKAGE = re.compile(r"(?:file://)?(?:package|model)://+([^/]+)/+(.*)")


def read_description(path: str | Path, xacro_args: Mapping[str, str] | None = None) -> Urdf:
    """Read the file at `path`, expanded with `xacro_args`. Missing meshes keep their names.

    No mesh file is opened. Raises TeleopError if the file cannot be expanded or is not a valid
    URDF.
    """
    text, file = read_text(path, MAX_BYTES), Path(path).expanduser().resolve()
    packages = Packages(file)
    try:
        robot = parse_xml(text)
        if file.suffix.lower() == ".xacro" or _uses_xacro(robot):
            robot = parse_xml(_expand(text, file, packages, xacro_args or {}))
        elif xacro_args:
            raise ValueError("it is not a xacro file, so it takes no arguments; remove them")
    except ValueError as error:
        raise TeleopError(f"{path}: {error}") from None
    for element in (*robot.iter("mesh"), *robot.iter("texture")):
        if name := element.get("filename", "").strip():
            element.set("filename", _located(name, file.parent, packages))
    return parse_urdf(ET.tostring(robot, encoding="unicode"), str(path))


def _uses_xacro(robot: ET.Element) -> bool:
    return any("xacro" in each.tag or "$(" in each.get("filename", "") for each in robot.iter())


def _located(name: str, folder: Path, packages: Packages) -> str:
    if in_package := _PACKAGE.fullmatch(name):
        package, rest = in_package.groups()
        root = packages.find(package)
        # Exporters name a package that was never made, and put the meshes beside the URDF's folder.
        folders = [root] if root else [folder.parent, folder]
        otherwise = f"{FILE}{root / rest}" if root else f"package://{package}/{rest}"
    elif "://" in (rest := name.removeprefix(FILE)):
        return name
    else:
        folders, otherwise = [folder, folder.parent], FILE + os.path.normpath(folder / rest)
    paths = (each / spelling for each in folders for spelling in (rest, unquote(rest)))
    found = next(filter(os.path.isfile, paths), None)
    return FILE + os.path.realpath(found) if found else otherwise


class _Arguments(dict[str, str]):
    """Records which arguments the file reads, because xacro silently ignores any others."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.asked: dict[str, None] = {}

    def __contains__(self, name: object) -> bool:
        self.asked[str(name)] = None
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked[name] = None
        return super().__getitem__(name)


@contextlib.contextmanager
def _finding_in(packages: Packages) -> Iterator[None]:
    """Make xacro's `$(find)` search `packages`. By itself it searches only a sourced workspace."""
    from xacro import substitution_args

    def find(name: str) -> str:
        # A missing package is an error only if a file in it is opened. Most are for Gazebo.
        return str(packages.find(name) or f"package://{name}")

    own = substitution_args._eval_find
    substitution_args._eval_find = substitution_args._eval_dict["find"] = find
    try:
        yield
    finally:
        substitution_args._eval_find = substitution_args._eval_dict["find"] = own


def _expand(text: str, file: Path, packages: Packages, given: Mapping[str, str]) -> str:
    import xacro

    arguments = _Arguments(given)
    xacro.init_stacks(str(file))
    try:
        with _finding_in(packages), contextlib.redirect_stderr(io.StringIO()):
            document = xacro.parse(text.lstrip())
            xacro.process_doc(document, mappings=arguments)
            expanded = str(document.toxml())
    except RecursionError:
        raise ValueError("a macro or an include never ends; check that none calls itself") from None
    except Exception as error:  # An expression in the file can raise anything.
        raise ValueError(_reworded(error, Path(xacro.filestack[-1] or file), file)) from None
    for name in given:
        if name not in arguments.asked:
            valid = expected(name, arguments.asked) if arguments.asked else "it takes none"
            raise ValueError(f"it has no xacro argument {name}; {valid}")
    if len(expanded) > MAX_BYTES:
        raise ValueError(f"it expands to more than the limit of {MAX_BYTES >> 20} MiB")
    return expanded


def _reworded(error: Exception, inside: Path, file: Path) -> str:
    # xacro wraps the original error, once for each level of evaluation.
    from xacro.substitution_args import ArgException

    cause: BaseException = error
    while inner := getattr(cause, "exc", None):
        cause = inner
    if isinstance(cause, FileNotFoundError) and (lacking := _PACKAGE.search(str(cause.filename))):
        return f"the package {lacking[1]} is not found; {ADVICE}"
    if isinstance(cause, ArgException):
        return (
            f"the xacro argument {cause.args[0]} has no value; give {cause.args[0]}:=VALUE to "
            "`aim-teleop profile`, or put it in the profile's xacro_args"
        )
    words = " ".join(str(error).split()) or type(error).__name__
    return f"xacro{'' if inside == file else f', in {inside}'}: {words}"
