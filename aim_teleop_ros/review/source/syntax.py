"""Wraps a parsed Python module with the queries that the rules need."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

from aim_teleop_ros.review.rules import Severity

N = TypeVar("N", bound=ast.AST)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class Hit(NamedTuple):
    rule: str
    node: ast.expr | ast.stmt
    failure: str
    severity: Severity | None = None  # if milder than the rule's


def text(node: ast.AST) -> str:
    """Return `node` as source code, shortened to fit in a message."""
    source = ast.unparse(node)
    return source if len(source) <= 50 else source[:47] + "..."


def last_name(node: ast.AST | None) -> str:
    """Return the last name in a dotted expression, such as "c" for `a.b.c`."""
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def words(node: ast.AST | None) -> list[str]:
    """Return the lower-case words in a snake-case or camel-case name, or in the key of `a["name"]`."""
    name = last_name(node)
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        name = str(node.slice.value)
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def argument(call: ast.Call, position: int | None, *names: str) -> ast.expr | None:
    if position is not None and position < len(call.args):
        return call.args[position]
    return next((each.value for each in call.keywords if each.arg in names), None)


def number(node: ast.AST | None) -> float | None:
    """Return the value of a numeric literal, with its sign, or None for any other node."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return None if (value := number(node.operand)) is None else -value
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        return node.value  # type: ignore[return-value]
    return None


def unwrapped(node: ast.expr) -> ast.expr:
    """Strip the calls that only change a value's container, such as np.array(x) and x.copy()."""
    while isinstance(node, ast.Call):
        name = last_name(node.func)
        if node.args and name in ("array", "asarray", "tensor", "list", "tuple", "float"):
            node = node.args[0]
        elif isinstance(node.func, ast.Attribute) and name in ("copy", "tolist", "astype", "item"):
            node = node.func.value
        else:
            break
    return node


def elements(node: ast.expr | None) -> list[ast.expr]:
    """Return the items of a list or tuple literal, or an empty list for any other node."""
    node = None if node is None else unwrapped(node)
    return node.elts if isinstance(node, ast.List | ast.Tuple) else []


class Scope:
    """The code of one function, or of the module's top level, without any nested functions."""

    def __init__(self, module: "Module", root: ast.AST) -> None:
        self.module, self.root = module, root
        self.nodes: list[ast.AST] = []
        pending = list(ast.iter_child_nodes(root))[::-1]
        while pending:
            self.nodes.append(node := pending.pop())
            if not isinstance(node, FUNCTIONS):
                pending += list(ast.iter_child_nodes(node))[::-1]

    def all(self, kind: type[N]) -> list[N]:
        return [node for node in self.nodes if isinstance(node, kind)]

    @cached_property
    def calls(self) -> list[tuple[ast.Call, str]]:
        """Each call in the scope, with the full name of the function that it calls."""
        return [(call, self.module.full_name(call.func)) for call in self.all(ast.Call)]

    @cached_property
    def assignments(self) -> list[tuple[ast.expr, ast.expr]]:
        """Each assignment's target and value. `a, b = x, y` gives the whole, and also each pair."""
        found = []
        for node in self.nodes:
            if isinstance(node, ast.Assign):
                found += [(target, node.value) for target in node.targets]
            elif isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
                found.append((node.target, node.value))
        for target, value in list(found):
            if isinstance(value, ast.Tuple) and len(elements(target)) == len(value.elts):
                found += zip(elements(target), value.elts, strict=True)
        return found

    @cached_property
    def _writes(self) -> dict[str, list[ast.expr]]:
        writes: dict[str, list[ast.expr]] = {}
        for node in self.nodes:
            if isinstance(getattr(node, "ctx", None), ast.Store):
                written = node.value if isinstance(node, ast.Subscript) else node
                if isinstance(written, ast.Name | ast.Attribute):
                    writes.setdefault(ast.unparse(written), []).append(written)
        return writes

    @cached_property
    def _values(self) -> dict[ast.expr | None, ast.expr]:
        return dict(reversed(self.assignments))

    def last_write(self, node: ast.expr) -> ast.expr | None:
        """Return the last write to the variable `node` before the statement that reads it, or None."""
        if not isinstance(node, ast.Name | ast.Attribute):
            return None
        reader = self.module.statement(node)
        earlier = (
            write
            for write in reversed(self._writes.get(ast.unparse(node), []))
            if (write.lineno, write.col_offset) < (reader.lineno, reader.col_offset)
        )
        return next(earlier, None)

    def value(self, node: ast.expr) -> ast.expr:
        """Return the expression last assigned to the variable `node`, or `node` itself if unknown."""
        node = unwrapped(node)
        assigned = self._values.get(self.last_write(node))
        return node if assigned is None else self.value(assigned)

    def tests(self, *nodes: ast.expr) -> bool:
        """Return whether any condition in this scope involves one of `nodes`."""
        return any(ast.unparse(node) in self._tested for node in nodes)

    @cached_property
    def _tested(self) -> set[str]:
        tested = set()
        for node in self.nodes:
            if isinstance(node, ast.Compare):
                pending = [node.left, *node.comparators]
            elif isinstance(node, ast.If | ast.IfExp | ast.While | ast.Assert):
                pending = [node.test]
            else:
                continue
            while pending:
                tested.add(ast.unparse(part := pending.pop()))
                # `v.shape` and `len(v)` say nothing of v's values.
                if last_name(getattr(part, "func", part)) not in ("shape", "ndim", "size", "len"):
                    pending += [c for c in ast.iter_child_nodes(part) if isinstance(c, ast.expr)]
        return tested


class Module:
    def __init__(self, tree: ast.Module, angles: str) -> None:
        self.angles = angles  # the convention chosen: "ros" or "aim"
        self.parents: dict[ast.AST, ast.AST] = {}
        self._imports: dict[str, str] = {}
        roots: list[ast.AST] = [tree]
        for node in ast.walk(tree):
            self.parents.update(dict.fromkeys(ast.iter_child_nodes(node), node))
            if isinstance(node, FUNCTIONS):
                roots.append(node)
            elif isinstance(node, ast.Import):
                self._imports |= {a.asname: a.name for a in node.names if a.asname}
            elif isinstance(node, ast.ImportFrom):
                self._imports |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
        self.scopes = [Scope(self, root) for root in roots]
        # Each entry of these lists begins with the scope that it is in.
        self.nodes = [(scope, node) for scope in self.scopes for node in scope.nodes]
        self.calls = [(scope, *each) for scope in self.scopes for each in scope.calls]
        self.assignments = [(scope, *each) for scope in self.scopes for each in scope.assignments]

    def full_name(self, node: ast.AST) -> str:
        """Return a dotted name with its import resolved, such as "numpy.cos" for `np.cos`."""
        if isinstance(node, ast.Attribute):
            return f"{self.full_name(node.value)}.{node.attr}"
        return self._imports.get(node.id, node.id) if isinstance(node, ast.Name) else "?"

    def called(self, node: ast.AST) -> str:
        """Return the full name of the function that `node` calls, or "" if it is not a call."""
        return self.full_name(node.func) if isinstance(node, ast.Call) else ""

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    def statement(self, node: ast.expr | ast.stmt) -> ast.stmt:
        return next(n for n in (node, *self.ancestors(node)) if isinstance(n, ast.stmt))

    def enclosing_class(self, node: ast.AST) -> ast.AST | None:
        return next((n for n in self.ancestors(node) if isinstance(n, ast.ClassDef)), None)
