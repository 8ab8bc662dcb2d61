"""Detects mix-ups in the order of a quaternion's components, and in Euler angle conventions."""

import ast
import re
from collections.abc import Iterator

from aim_teleop_ros.review.rules import SUGGESTION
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

_ORDERS = ("wxyz", "xyzw")
# Libraries by the order that their functions take and give. The stand-alone `transformations`
# package puts w first, unlike ROS's copy of it.
_LIBRARIES = {
    "xyzw": re.compile(r"tf_transformations\.|tf\.transformations\.|pybullet\."),
    "wxyz": re.compile(r"transforms3d\.|transformations\.|pyquaternion\."),
}
_TAKES = re.compile(
    r"euler_from_quaternion|quaternion_(matrix|multiply|inverse|conjugate)|quat2\w+|qmult"
    r"|get(Euler|Matrix)FromQuaternion|Quaternion"
)
_GIVES = re.compile(
    r"quaternion_(from_euler|from_matrix|about_axis|multiply)|\w+2quat|qmult|getQuaternionFromEuler"
)
_ANGLES = {"roll": "x", "pitch": "y", "yaw": "z"}


def _call_order(module: Module, call: ast.Call, scipy: str, others: re.Pattern[str]) -> str | None:
    name = module.called(call)
    if last_name(call.func) == scipy:
        if scipy == "from_quat" and not re.search(r"(Rotation|\bR)\.from_quat", name):
            return None
        first = argument(call, None, "scalar_first")
        return {"True": "wxyz", "False": "xyzw"}.get(ast.unparse(first) if first else "False")
    if others.fullmatch(name.rpartition(".")[2]):
        return next((order for order, library in _LIBRARIES.items() if library.match(name)), None)
    return None


def _named_order(node: ast.expr) -> str | None:
    named = [word for word in words(node) if word in _ORDERS]
    return named[0] if len(named) == 1 else None


def _part(scope: Scope, node: ast.expr) -> str:
    """Return which of "w", "x", "y" and "z" `node` is, or "?" if the code does not show it."""
    node = unwrapped(node)
    if isinstance(node, ast.Subscript) and (index := number(node.slice)) in range(-4, 4):
        return (_order(scope, node.value) or "????")[int(index or 0)]
    found = re.fullmatch(r"(?:q|quat|o)?_?([wxyz])", last_name(node))
    return found[1] if found else "?"


def _order(scope: Scope, node: ast.expr) -> str | None:
    """Return the component order of the quaternion `node`, or None if the code does not show it."""
    if order := _named_order(unwrapped(node)):
        return order
    node = scope.value(node)
    if isinstance(node, ast.Call):
        return _call_order(scope.module, node, "as_quat", _GIVES)
    # MuJoCo's data.xquat[body] and data.body(name).xquat
    whole = node.value if isinstance(node, ast.Subscript) else node
    if last_name(whole) in ("xquat", "mocap_quat") and not elements(getattr(node, "slice", None)):
        return "wxyz"
    spelt = "".join(_part(scope, each) for each in elements(node))
    return spelt if spelt in _ORDERS else _named_order(node)


def quaternion_order(module: Module) -> Iterator[Hit]:
    def mixed(node: ast.expr, given: str | None, wanted: str | None) -> Iterator[Hit]:
        if given in _ORDERS and wanted in _ORDERS and given != wanted:
            failure = f"`{text(node)}` is {given} but is read as {wanted}"
            yield Hit("quaternion-order", node, f"{failure}: the identity becomes a half turn.")

    for scope in module.scopes:
        parts = [(last_name(t), v) for t, v in scope.assignments if isinstance(t, ast.Attribute)]
        for call, _ in scope.calls:
            wanted = _call_order(module, call, "from_quat", _TAKES)
            if wanted and len(call.args) in (1, 2):
                yield from mixed(call.args[0], _order(scope, call.args[0]), wanted)
            for each in call.keywords:
                parts.append((each.arg or "", each.value))
                if each.arg in _ORDERS:
                    yield from mixed(each.value, _order(scope, each.value), each.arg)
        for target, value in scope.assignments:
            spelt = "".join(_part(scope, each) for each in elements(target))
            if isinstance(target, ast.Subscript) and last_name(target.value) == "mocap_quat":
                spelt = "wxyz"
            if (wanted := spelt or _named_order(target)) and not (spelt and elements(value)):
                yield from mixed(value, _order(scope, value), wanted)
        for name, value in parts:  # orientation.w = q[3]
            value = unwrapped(value)
            if name == "w" and isinstance(value, ast.Subscript):
                wanted = {"0": "wxyz", "3": "xyzw", "-1": "xyzw"}.get(ast.unparse(value.slice))
                yield from mixed(value.value, _order(scope, value.value), wanted)


def _negated(node: ast.AST) -> ast.expr | None:
    """Return the `x` of `-x`, `-1 * x` or `x * -1`, or None for any other expression."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return node.operand
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        if number(node.left) == -1:
            return node.right
        if number(node.right) == -1:
            return node.left
    return None


def _signed(scope: Scope, node: ast.expr) -> tuple[bool, ast.expr]:
    """Return whether `node` is negated, and the expression without its sign and unit conversions."""
    node = unwrapped(node)
    if inner := _negated(node):
        negative, rest = _signed(scope, inner)
        return not negative, rest
    if isinstance(node, ast.Call) and node.args and last_name(node.func) in ("radians", "deg2rad"):
        return _signed(scope, node.args[0])
    value = scope.value(node)
    if value is not node:
        negative, rest = _signed(scope, value)
        return negative, rest if elements(rest) else node
    return False, node


def _axis(node: ast.expr) -> str:
    named = {_ANGLES[word] for word in words(node) if word in _ANGLES}
    return named.pop() if len(named) == 1 else "?"


def _sequence(module: Module, call: ast.Call) -> tuple[str, list[ast.expr] | None] | None:
    """Return an Euler call's axes in SciPy's notation, and its angle arguments if it has any."""
    name = module.called(call).rpartition(".")[2]
    if name in ("from_euler", "as_euler"):
        given = argument(call, 0, "seq")
        angles = [a] if name == "from_euler" and (a := argument(call, 1, "angles")) else None
        axes = str(given.value) if isinstance(given, ast.Constant) else ""
    elif name in ("quaternion_from_euler", "euler_matrix", "euler2quat", "euler2mat"):
        given, angles = argument(call, 3, "axes"), call.args[:3]
    elif name in ("euler_from_quaternion", "euler_from_matrix", "quat2euler", "mat2euler"):
        given, angles = argument(call, 1, "axes"), None
    else:
        return None
    if name not in ("from_euler", "as_euler"):
        if not any(library.match(module.called(call)) for library in _LIBRARIES.values()):
            return None  # A user's own function may take its arguments in any order.
        axes = "sxyz" if given is None else str(getattr(given, "value", ""))
        axes = axes[1:].upper() if axes.startswith("r") else axes[1:]
    # Other sequences are chosen on purpose, as for a camera's frame, where yaw is about y.
    return (axes, angles) if axes.lower() in ("xyz", "zyx") else None


def _going_in(scope: Scope, given: list[ast.expr]) -> tuple[str, list[bool]]:
    """Return the axes that the `given` angles are named for, and which non-zero ones are negated."""
    negative = False
    if len(given) == 1:
        negative, whole = _signed(scope, given[0])
        if not (given := elements(whole)):
            spelt = {"rpy": "xyz", "ypr": "zyx"}
            return next((spelt[w] for w in words(whole) if w in spelt), "???"), [negative]
    signed = [_signed(scope, each) for each in given]
    signs = [sign != negative for sign, rest in signed if number(rest) is None]
    return "".join(_axis(rest) for _, rest in signed), signs


def _coming_out(scope: Scope, call: ast.Call) -> tuple[str, list[bool]]:
    """Return the same as `_going_in`, but for the angles that `call` returns."""
    negative, target = False, None
    for above in scope.module.ancestors(call):
        negative ^= _negated(above) is not None
        if isinstance(above, ast.stmt):
            target = above.targets[0] if isinstance(above, ast.Assign) else None
            break
    if target is None:
        return "???", [negative]
    later = {
        ast.unparse(part)
        for node in scope.nodes
        if (inner := _negated(node)) and inner.lineno > call.lineno
        for part in ast.walk(inner)
        if isinstance(part, ast.Name | ast.Attribute)
    } | {ast.unparse(n.target) for n in scope.all(ast.AugAssign) if number(n.value) == -1}
    names = [each for each in elements(target) or [target] if last_name(each) != "_"]
    signs = [negative or ast.unparse(each) in later for each in names]
    return "".join(map(_axis, elements(target))) or "???", signs


def euler_convention(module: Module) -> Iterator[Hit]:
    for scope, call, _ in module.calls:
        if (found := _sequence(module, call)) is None:
            continue
        axes, given = found
        named, signs = _going_in(scope, given) if given else _coming_out(scope, call)
        # Turning about the fixed x, y and z is the same as about the moving Z, Y and X.
        is_zyx = axes in ("xyz", "ZYX")
        severity = None
        if any(a not in ("?", b) for a, b in zip(named, axes.lower(), strict=False)):
            failure = f"the angles are named for the axes {named} but turn about {axes.lower()}"
        elif len(named) == 3 and "?" not in named and not is_zyx:
            failure = (
                f'"{axes}" is not intrinsic ZYX (in SciPy, lower case means fixed axes), so '
                "the orientation is wrong once two angles are non-zero"
            )
        elif is_zyx and module.angles == "aim" and not all(signs):
            failure = "AIM's left-handed angles are not all negated, so the turn is mirrored"
        elif is_zyx and module.angles == "ros" and "?" not in named and signs == [True] * 3:
            failure = (
                "all three angles are negated, as AIM does; if that is meant, pass --angles aim"
            )
            severity = SUGGESTION
        else:
            continue
        yield Hit("euler-convention", call, f"In `{text(call)}` {failure}.", severity)
