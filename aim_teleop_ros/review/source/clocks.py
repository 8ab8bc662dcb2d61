"""Detects intervals that are measured on the wall clock, and loops that catch up on missed ticks."""

import ast
from collections.abc import Iterator

from aim_teleop_ros.review.rules import SUGGESTION
from aim_teleop_ros.review.source.syntax import Hit, Module, Scope, last_name, text, words

_WALL = ("time.time", "time.time_ns", "datetime.datetime.now", "datetime.datetime.utcnow")
_CLOCKS = {"time", "monotonic", "perf_counter", "time_ns", "monotonic_ns", "now", "clock"}


def wall_clock_interval(module: Module) -> Iterator[Hit]:
    """Find intervals with both ends read from the wall clock. Other stamps may need that clock."""
    shared = {
        ast.unparse(target)
        for scope, target, value in module.assignments
        if (isinstance(target, ast.Attribute) or scope is module.scopes[0])
        and _is_wall(scope, value, set())
    }
    for scope, node in module.nodes:
        if not ((ends := _ends(node)) and all(_is_wall(scope, end, shared) for end in ends)):
            continue
        assert isinstance(node, ast.expr)
        cause = f"`{text(node)}` jumps when NTP or a person sets the clock"
        steers = _steers(scope, node)
        result = "a wait or a time step goes wrong" if steers else "the figure is off"
        severity = None if steers else SUGGESTION
        yield Hit("wall-clock-interval", node, f"{cause}, so {result}.", severity)


def _ends(node: ast.AST) -> list[ast.expr]:
    """Return the two operands of a subtraction or a comparison, or none for any other node."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
        return [node.left, node.right]
    if isinstance(node, ast.Compare) and not isinstance(node.ops[0], ast.Is | ast.IsNot):
        return [node.left, node.comparators[0]]
    return []


def _is_wall(scope: Scope, node: ast.expr, shared: set[str]) -> bool:
    """Return whether `node` is a time on the wall clock, such as `time.time() + timeout`."""
    is_shared = isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in shared
    if is_shared and (isinstance(node, ast.Attribute) or not scope.last_write(node)):
        return True
    node = scope.value(node)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _is_wall(scope, node.left, shared) != _is_wall(scope, node.right, shared)
    return scope.module.called(node) in _WALL


def _steers(scope: Scope, node: ast.expr, depth: int = 3) -> bool:
    """Return whether the value affects the program's behaviour, and is not only displayed."""
    for above in (node, *scope.module.ancestors(node)):
        if isinstance(above, ast.Compare) or last_name(getattr(above, "func", None)) == "sleep":
            return True
        if isinstance(above, ast.AugAssign):
            return isinstance(above.value, ast.BinOp) and isinstance(above.value.op, ast.Mult)
        if isinstance(above, ast.Assign) and depth:
            name = ast.unparse(above.targets[0])
            variables = (n for n in scope.nodes if isinstance(n, ast.Name | ast.Attribute))
            reads = (n for n in variables if n.lineno > above.lineno and ast.unparse(n) == name)
            is_time_step = words(above.targets[0]) == ["dt"]
            return is_time_step or any(_steers(scope, read, depth - 1) for read in reads)
        if isinstance(above, ast.stmt):
            break
    return False


def catch_up_loop(module: Module) -> Iterator[Hit]:
    """Find loops that wait for a deadline which only ever advances by one period."""
    for scope, node in module.nodes:
        if (deadline := _advanced(node)) is None or not isinstance(node, ast.stmt):
            continue
        loops = [n for n in module.ancestors(node) if isinstance(n, ast.While | ast.For)]
        if not loops or loops[0] not in scope.nodes:
            continue
        body = list(ast.walk(loops[0]))
        name = ast.unparse(deadline)
        writes = (each for each in body if isinstance(getattr(each, "ctx", None), ast.Store))
        is_only_write = [ast.unparse(each) for each in writes].count(name) == 1
        # A loop that does nothing but advance the deadline is the way to skip ticks.
        works = any(isinstance(n, ast.Call) for line in loops[0].body for n in ast.walk(line))
        if is_only_write and works and any(_against_clock(scope, n, name) for n in body):
            failure = (
                f"After a stall `{name}` lies in the past, so every missed tick runs back to "
                "back and the robot gets a burst of commands."
            )
            yield Hit("catch-up-loop", node, failure)


def _advanced(node: ast.AST) -> ast.expr | None:
    """Return the `x` of `x += step` or `x = x + step`, or None if the step is a product."""
    match node:
        case ast.AugAssign(target, ast.Add(), step):
            return None if isinstance(getattr(step, "op", None), ast.Mult) else target
        case ast.Assign([target, *_], ast.BinOp(left, ast.Add())):
            return target if ast.unparse(left) == ast.unparse(target) else None
    return None


def _against_clock(scope: Scope, node: ast.AST, name: str) -> bool:
    others = [end for end in _ends(node) if ast.unparse(end) != name]
    if len(others) != 1:
        return False
    value = scope.value(others[0])
    return last_name(value) == "now" or last_name(getattr(value, "func", None)) in _CLOCKS
