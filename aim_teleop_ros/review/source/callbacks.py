"""Detects ROS callbacks that block, and unbounded queues on a control path."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from aim_teleop_ros.review.rules import WARNING
from aim_teleop_ros.review.source.syntax import (
    Hit,
    Module,
    Scope,
    argument,
    last_name,
    number,
    text,
    words,
)

# For each way to register a callback, its position among the arguments.
_REGISTRARS = {
    "create_subscription": 2,
    "create_timer": 1,
    "create_service": 2,
    "steady_timer": 2,
    "registerCallback": 0,
    "rospy.Subscriber": 2,
    "rospy.Timer": 1,
}
_WAITS = re.compile(
    r"(time|rospy|.*[rR]ate)\.sleep|input|open|.*\.(wait_for_(service|server|message)|sleep_for)"
    r"|requests\.(get|post|put|request)|urllib\.request\.urlopen|os\.system"
    r"|subprocess\.(run|call|check_call|check_output)|cv2\.im(write|read)"
    r"|numpy\.(save|savez|savetxt|load|loadtxt)|.*\.(read|write)_(text|bytes)"
)
_QUEUES = re.compile(r"(queue|asyncio|multiprocessing)\.(Simple|Joinable)?Queue|collections\.deque")
_CONTROL_WORD = re.compile(
    r"(command|cmd|target|setpoint|twist|pose|joint|packet|teleop|control)s?"
)


class _Callback(NamedTuple):
    scope: Scope
    serves: bool  # It answers a service, whose caller expects to wait.
    grouped: bool  # It has a callback group of its own, so other threads may go on.


def _callbacks(module: Module) -> list[_Callback]:
    found, functions = {}, defaultdict[object, list[Scope]](list)
    for scope in module.scopes:  # A lambda has no name, so it is its own key.
        functions[getattr(scope.root, "name", scope.root)].append(scope)
    for _, call, name in module.calls:
        position = _REGISTRARS.get(name, _REGISTRARS.get(last_name(call.func)))
        given = None if position is None else argument(call, position, "callback")
        if isinstance(given, ast.Call) and last_name(given.func) == "partial" and given.args:
            given = given.args[0]
        for each in functions[last_name(given) or given]:
            owner = module.enclosing_class(each.root)
            if owner in (None, module.enclosing_class(call)):
                grouped = argument(call, None, "callback_group") is not None
                found[each] = _Callback(each, name.endswith("create_service"), grouped)
    return list(found.values())


def blocking_callback(module: Module) -> Iterator[Hit]:
    threaded = any(last_name(call.func).endswith("CallbackGroup") for _, call, _ in module.calls)
    for scope, serves, grouped in _callbacks(module):
        for call, name in scope.calls:
            if isinstance(module.parents[call], ast.Await) or _is_switched_off(scope, call):
                continue
            where = f"`{text(call.func)}` in the callback {getattr(scope.root, 'name', 'lambda')}"
            calls_service = _calls_service(module, call)
            waits = calls_service or (_WAITS.fullmatch(name) and not _does_not_wait(call))
            if calls_service and not grouped and not threaded:
                failure = "waits for an answer that only this thread can deliver: the node hangs"
                yield Hit("blocking-callback", call, f"{where} {failure}.")
            elif waits and (not serves or (name == "time.sleep" and not grouped)):
                failure = "holds up the callbacks behind it, so commands come late or in bursts"
                yield Hit("blocking-callback", call, f"{where} {failure}.", WARNING)


def _is_switched_off(scope: Scope, call: ast.Call) -> bool:
    """Return whether `call` is under a condition such as `if debug:`, after `debug = False`."""
    return any(
        isinstance(above, ast.If)
        and getattr(scope.value(above.test), "value", None) is False
        and any(call in ast.walk(line) for line in above.body)
        for above in scope.module.ancestors(call)
    )


def _does_not_wait(call: ast.Call) -> bool:
    return last_name(call.func).startswith("wait") and number(argument(call, 0, "timeout_sec")) == 0


def _calls_service(module: Module, call: ast.Call) -> bool:
    if module.called(call) in ("rclpy.spin_until_future_complete", "rclpy.spin_once"):
        return True
    if not isinstance(call.func, ast.Attribute) or call.func.attr not in ("call", "send_goal"):
        return False
    client = ast.unparse(call.func.value)
    return any(
        ast.unparse(target) == client
        and last_name(getattr(value, "func", None)) in ("create_client", "ActionClient")
        for _, target, value in module.assignments
    ) or (call.func.attr == "call" and bool({"client", "cli"} & set(words(call.func.value))))


def unbounded_queue(module: Module) -> Iterator[Hit]:
    """Find unbounded queues that have a control-related name, or that a ROS callback fills."""
    filled = {
        ast.unparse(call.func.value)
        for callback in _callbacks(module)
        for call, _ in callback.scope.calls
        if isinstance(call.func, ast.Attribute)
        and call.func.attr in ("put", "put_nowait", "append")
    }
    failure = "grows while its reader is slow, so the robot acts on ever older values"
    for _, target, value in module.assignments:
        if not isinstance(value, ast.Call) or not _QUEUES.fullmatch(module.called(value)):
            continue
        is_deque = last_name(value.func) == "deque"
        bound = argument(value, int(is_deque), "maxlen", "maxsize")
        name = ast.unparse(target)
        if (
            (bound is None or ast.unparse(bound) in ("None", "0", "-1"))
            and (name in filled or any(map(_CONTROL_WORD.fullmatch, words(target))))
            and not _is_trimmed(module, name)
        ):
            yield Hit("unbounded-queue", value, f"`{name}` {failure}.")
    for scope, call, name in module.calls:
        if name.endswith(".create_subscription") and (qos := argument(call, 3, "qos_profile")):
            topic = ast.unparse(argument(call, 1, "topic") or call)
            if "KEEP_ALL" in ast.unparse(scope.value(qos)) and _CONTROL_WORD.search(topic):
                yield Hit("unbounded-queue", call, f"The KEEP_ALL history of {topic} {failure}.")


def _is_trimmed(module: Module, queue: str) -> bool:
    """Return whether the length of `queue` is compared with a bound, or a loop drains it."""
    lengths = (f"len({queue})", f"{queue}.qsize()")
    for _, node in module.nodes:
        if isinstance(node, ast.Compare) and ast.unparse(node.left) in lengths:
            if number(node.comparators[0]) != 0:
                return True
        elif isinstance(node, ast.While) and queue in ast.unparse(node.test):
            return True
    return False
