"""Every public name of docs/python.md documents its arguments, its result and its errors."""

import ast
import importlib
import inspect
import re
import textwrap

import pytest

from support.makers import CHECKOUT

ROW = re.compile(r"^\| `(aim_teleop_ros[\w.]+)` \| (.*?) \|", re.M)
INTERNAL = {"Sender.view", "Sender.submit", "Sender.cycle"}


def public_definitions():
    """A class is public with the members that its row lists, or with all if the row lists none."""
    for module, names in ROW.findall((CHECKOUT / "docs/python.md").read_text()):
        module, names = importlib.import_module(module), re.findall(r"`(\w+)`", names)
        for value in (vars(module)[name] for name in names if name in vars(module)):
            yield value.__name__, value
            members = vars(value) if inspect.isclass(value) else {}
            for name in members.keys() & names or members:
                member = getattr(members[name], "fget", members[name])
                title = f"{value.__name__}.{name}"
                if inspect.isfunction(member) and name[0] != "_" and title not in INTERNAL:
                    yield title, member


def omissions(value):
    node = ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]
    text = ast.get_docstring(node) or ""
    if not text:
        return ["a docstring"]
    if inspect.isclass(value):
        node = next((each for each in node.body if getattr(each, "name", "") == "__init__"), None)
    if node is None:
        return []
    names = [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    missing = [n for n in names if n not in ("self", "_") and not re.search(rf"`{n}`|\b{n}:", text)]
    has_result = ast.unparse(node.returns) != "None" and not node.decorator_list
    if has_result and not re.search(r"\b(return|yield)", text, re.I):
        missing.append("its result")
    if any(isinstance(each, ast.Raise) for each in ast.walk(node)) and "raises" not in text.lower():
        missing.append("its errors")
    return missing


PUBLIC = dict(sorted(public_definitions()))


def test_the_page_lists_the_public_names():
    assert {"Sender.move", "Stack.tool", "Teleop.step", "Receiver.handle", "Pose"} <= PUBLIC.keys()


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_documents_its_arguments_result_and_errors(name):
    assert omissions(PUBLIC[name]) == []
