"""Detects places where rounding or a zero gives NaN, or makes an exact comparison fail."""

import ast
import re
from collections.abc import Iterator

from aim_teleop_ros.review.rules import SUGGESTION
from aim_teleop_ros.review.source.syntax import Hit, Module, Scope, last_name, number, text

_INVERSE = re.compile(r"(math|numpy|np|torch|jax\.numpy)\.a(rc)?(cos|sin)")
_BOUNDING = re.compile(r"clip|clamp|saturate|^(min|max)(imum)?$|^(sin|cos|tanh|uniform|random)$")
_LENGTHS = ("norm", "hypot", "sqrt")
_INEXACT = {*_LENGTHS, "sin", "cos", "tan", "atan2", "arctan2", "acos", "asin", "radians", "dist"}


def _called(node: ast.AST) -> str:
    return last_name(node.func) if isinstance(node, ast.Call) else ""


def _is_bounded(scope: Scope, node: ast.expr) -> bool:
    if number(node) is not None or scope.tests(node):
        return True
    value = scope.value(node)
    if isinstance(value, ast.UnaryOp):
        return _is_bounded(scope, value.operand)
    if isinstance(value, ast.Call) and _called(value) in ("abs", "fabs") and value.args:
        return _is_bounded(scope, value.args[0])
    return number(value) is not None or bool(_BOUNDING.search(_called(value))) or scope.tests(value)


def _is_caught(module: Module, node: ast.AST) -> bool:
    return any(
        re.search("ValueError|ZeroDivisionError", ast.unparse(handler.type))
        for above in module.ancestors(node)
        for handler in getattr(above, "handlers", ())
        if handler.type
    )


def unclamped_acos(module: Module) -> Iterator[Hit]:
    for scope, call, name in module.calls:
        if not _INVERSE.fullmatch(name) or not call.args or _is_caught(module, call):
            continue
        if _is_bounded(scope, call.args[0]):
            continue
        value = scope.value(call.args[0])
        # A condition on its terms may well bound it, in a way that only algebra can show.
        terms = [n for n in ast.walk(value) if isinstance(n, ast.Name | ast.Subscript)]
        doubtful = isinstance(value, ast.Name) or scope.tests(
            *(term for term in terms if module.full_name(term) not in ("numpy", "math"))
        )
        outcome = "raises ValueError" if name.startswith("math") else "gives NaN"
        failure = (
            f"`{text(call)}` {outcome} once its argument passes 1, as rounding alone can make it."
        )
        yield Hit("unclamped-acos", call, failure, SUGGESTION if doubtful else None)


def unguarded_normalise(module: Module) -> Iterator[Hit]:
    for scope, node in module.nodes:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            vector, divisor = node.left, node.right
        elif isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Div):
            vector, divisor = node.target, node.value
        else:
            continue
        length = scope.value(divisor)
        if not isinstance(length, ast.Call) or _called(length) not in _LENGTHS:
            continue
        inside = [n for n in ast.walk(length) if isinstance(n, ast.expr)]
        if (
            ast.unparse(vector) in map(ast.unparse, inside)
            and number(vector) is None
            and not any(map(_adds_a_constant, inside))
            and not scope.tests(divisor, length, vector)
            and not _is_caught(module, node)
        ):
            failure = f"`{text(node)}` divides by zero when `{text(vector)}` has no length"
            yield Hit("unguarded-normalise", node, f"{failure}, and the NaN spreads.")


def _adds_a_constant(node: ast.expr) -> bool:
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)):
        return False
    return any(number(side) or "eps" in last_name(side).lower() for side in (node.left, node.right))


def _is_computed(scope: Scope, node: ast.expr) -> bool:
    value = scope.value(node)
    if isinstance(value, ast.BinOp):
        sides = (value.left, value.right)
        return any(isinstance(number(s), float) or _is_computed(scope, s) for s in sides)
    return _called(value) in _INEXACT


def float_equality(module: Module) -> Iterator[Hit]:
    """Find exact comparisons of computed floats. Asserts and comparisons with zero are allowed."""
    for scope, node in module.nodes:
        if not isinstance(node, ast.Compare):
            continue
        sides = (node.left, node.comparators[0])
        if (
            not isinstance(node.ops[0], ast.Eq | ast.NotEq)
            or isinstance(module.statement(node), ast.Assert)
            or any(number(side) == 0 for side in sides)
            or ast.unparse(sides[0]) == ast.unparse(sides[1])  # a test for NaN
        ):
            continue
        # A setting that is compared with 1.0 or 0.5 was typed, not computed.
        inexact = any(last_name(s) == "pi" or (float(number(s) or 0) * 4) % 1 for s in sides)
        # Comparing a value with its earlier self is a valid test for change.
        computed = [_is_computed(scope, side) for side in sides]
        fixed = any(number(side) is not None for side in sides)
        is_decisive = fixed or isinstance(node.ops[0], ast.Eq)
        if inexact or all(computed) or (any(computed) and is_decisive):
            failure = f"`{text(node)}` depends on the last bit of a float, so rounding decides it."
            yield Hit("float-equality", node, failure)
