"""Detects a solver's `clamped` result that is never read, and degrees that are used as radians."""

import ast
import re
from collections.abc import Iterator

from aim_teleop_ros.review.source.syntax import (
    Hit,
    Module,
    Scope,
    argument,
    elements,
    last_name,
    number,
    text,
    unwrapped,
    words,
)

_TRIGONOMETRY = re.compile(r"(math|numpy|np|torch|jax\.numpy)\.(sin|cos|tan)")
_EULER = ("quaternion_from_euler", "euler_matrix", "euler2quat", "euler2mat", "from_rpy")
_ROUND_DEGREES = (30, 45, 60, 90, 120, 135, 180, 270, 360)


def clamped_discarded(module: Module) -> Iterator[Hit]:
    # For each of the module's functions that returns `..., clamped`, the index of that value.
    places = {
        getattr(scope.root, "name", ""): index
        for scope in module.scopes
        for node in scope.all(ast.Return)
        for index, each in enumerate(elements(node.value))
        if _is_clamped(each)
    }
    for scope, call, _ in module.calls:
        name, above = last_name(call.func), module.parents[call]
        targets = elements(above.targets[0]) if isinstance(above, ast.Assign) else []
        verdicts = [t for i, t in enumerate(targets) if _is_clamped(t) or places.get(name) == i]
        if verdicts:
            discarded = isinstance(verdicts[0], ast.Name) and not _reads(scope, verdicts[0].id)
        elif name in places:
            index = number(above.slice) if isinstance(above, ast.Subscript) else None
            discarded = isinstance(above, ast.Expr) or index not in (None, -1, places[name])
        else:
            discarded = name == "convert_targets" and _goes_unread(scope, above)
        if discarded:
            cause = f"`clamped` from `{text(call.func)}` is never read"
            result = "the arm stops short of its target and nobody learns why"
            yield Hit("clamped-discarded", call, f"{cause}, so {result}.")


def _is_clamped(node: ast.expr) -> bool:
    return words(node) in (["clamped"], ["was", "clamped"], ["is", "clamped"])


def _reads(scope: Scope, name: str) -> list[ast.Name]:
    names = (node for node in ast.walk(scope.root) if isinstance(node, ast.Name))
    return [node for node in names if node.id == name and isinstance(node.ctx, ast.Load)]


def _goes_unread(scope: Scope, above: ast.AST) -> bool:
    """Return whether a result stays inside this function, which never mentions `clamped`."""
    if any("clamped" in words(node) for node in ast.walk(scope.root)):
        return False
    if isinstance(above, ast.Assign):
        if parts := elements(above.targets[0]):
            return last_name(parts[-1]).startswith("_")
        if not isinstance(above.targets[0], ast.Name):
            return False
        uses = [scope.module.parents[read] for read in _reads(scope, above.targets[0].id)]
    else:
        uses = [above]
    return all(isinstance(use, ast.Attribute | ast.Subscript | ast.Expr) for use in uses)


def _in_degrees(scope: Scope, node: ast.expr) -> bool:
    node = unwrapped(node)
    if isinstance(node, ast.UnaryOp):
        return _in_degrees(scope, node.operand)
    if isinstance(node, ast.BinOp):
        if isinstance(node.op, ast.Add | ast.Sub):
            return _in_degrees(scope, node.left) or _in_degrees(scope, node.right)
        halved = isinstance(node.op, ast.Div) and number(node.right) == 2
        return halved and _in_degrees(scope, node.left)
    if isinstance(node, ast.Call):
        if last_name(node.func) == "as_euler":
            return getattr(argument(node, 1, "degrees"), "value", False) is True
        return last_name(node.func) in ("degrees", "rad2deg")
    if parts := elements(node):
        return any(_in_degrees(scope, part) for part in parts)
    if (literal := number(node)) is not None:
        return abs(literal) in _ROUND_DEGREES
    # A name says degrees only until the function converts it in place.
    value = scope.value(node)
    if value is not node and _in_degrees(scope, value):
        return True
    converted = scope.last_write(node) is not None and (
        value is node or re.search(r"rad|pi\b", ast.unparse(value), re.IGNORECASE) is not None
    )
    name = words(node)
    return not converted and name[-1:] in (["deg"], ["degs"], ["degrees"]) and "rad" not in name


def degrees_as_radians(module: Module) -> Iterator[Hit]:
    for scope, call, name in module.calls:
        short = last_name(call.func)
        if _TRIGONOMETRY.fullmatch(name):
            angles = call.args[:1]
        elif short in _EULER and name != short and not call.keywords:
            angles = call.args[:3]
        elif short in ("from_euler", "from_rotvec"):
            position = int(short == "from_euler")
            degrees = argument(call, position + 1, "degrees")
            in_radians = degrees is None or ast.unparse(degrees) == "False"
            angles = call.args[position : position + 1] if in_radians else []
        else:
            continue
        if wrong := next((each for each in angles if _in_degrees(scope, each)), None):
            cause = f"`{text(wrong)}` is in degrees but `{text(call.func)}` takes radians"
            yield Hit("degrees-as-radians", call, f"{cause}, so the angle is 57 times too large.")
