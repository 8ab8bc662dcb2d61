"""Each rule finds its planted fault, and leaves the correct look-alike alone."""

from textwrap import dedent

import pytest

from aim_teleop_ros.review.paths import review_paths
from aim_teleop_ros.review.rules import SOURCE_RULES

IMPORTS = """\
import math, queue, time, rclpy, numpy as np, tf_transformations, transforms3d
from collections import deque
from scipy.spatial.transform import Rotation as R
"""
NODE = """\
class Arm(Node):
    def __init__(self):
        self.client = self.create_client(Trigger, "home")
        self.inbox = {inbox}
        self.create_subscription(JointState, "joint_states", self.on_state, 1)
    def on_state(self, msg):
        {body}
    def by_hand(self):
        {elsewhere}
"""
LOOP = """\
def run(period):
    deadline = time.monotonic()
    while True:
        step()
        {}
        time.sleep(max(0.0, deadline - time.monotonic()))
"""
CLAMP = "def solve(x):\n    return x, clamped\ndef f(x):\n    "


def node(body="pass", inbox="None", elsewhere="pass"):
    return NODE.format(body=body, inbox=inbox, elsewhere=elsewhere)


# The rule, the severity expected, the fault, and its look-alike.
CASES = [
    (
        "wall-clock-interval",
        "warning",
        "start = time.time()\nwhile time.time() - start < 1: step()",
        "start = time.monotonic()\nwhile time.monotonic() - start < 1: step()",
    ),
    (
        "wall-clock-interval",
        "warning",
        "def tick(self):\n    now = time.time()\n    dt = now - self.last\n    self.last = now",
        "def age(self, msg):\n    now = time.time()\n    dt = now - msg.stamp\n    self.at = now",
    ),
    (
        "wall-clock-interval",
        "suggestion",
        "from time import time as clock\nstart = clock()\nprint(clock() - start)",
        "print(time.time() - path.stat().st_mtime)",
    ),
    ("blocking-callback", "warning", node("time.sleep(0.1)"), node(elsewhere="time.sleep(0.1)")),
    (
        "blocking-callback",
        "warning",
        node("open('log', 'a').write(str(msg))"),
        node("debug = False\n        if debug: open('log', 'a').write(str(msg))"),
    ),
    (
        "blocking-callback",
        "critical",
        node("self.client.call(r)"),
        node("self.client.call_async(r)"),
    ),
    (
        "catch-up-loop",
        "warning",
        LOOP.format("deadline += period"),
        LOOP.format("deadline = max(deadline + period, time.monotonic())"),
    ),
    (
        "catch-up-loop",
        "warning",
        "def f(self):\n    while self.due <= time.monotonic():\n        step()\n        self.due += 0.01",
        "def f(self):\n    while self.due <= time.monotonic():\n        self.due += 0.01\n    step()",
    ),
    (
        "quaternion-order",
        "critical",
        "R.from_quat([q.w, q.x, q.y, q.z])",
        "R.from_quat([q.x, q.y, q.z, q.w])",
    ),
    (
        "quaternion-order",
        "critical",
        "R.from_quat(q_wxyz)",
        "R.from_quat(q_wxyz, scalar_first=True)",
    ),
    ("quaternion-order", "critical", "w, x, y, z = r.as_quat()", "x, y, z, w = r.as_quat()"),
    ("quaternion-order", "critical", "q_wxyz = r.as_quat()", "q_wxyz = r.as_quat()[[3, 0, 1, 2]]"),
    (
        "quaternion-order",
        "critical",
        "R.from_quat(data.xquat[2])",
        "R.from_quat(np.roll(data.xquat[2], -1))",
    ),
    (
        "quaternion-order",
        "critical",
        "q = transforms3d.euler.euler2quat(a, b, c)\nmsg.orientation.w = q[3]",
        "q = tf_transformations.quaternion_from_euler(a, b, c)\nmsg.orientation.w = q[3]",
    ),
    (
        "euler-convention",
        "warning",
        "R.from_euler('zyx', [yaw, pitch, roll])",
        "R.from_euler('ZYX', [yaw, pitch, roll])",
    ),
    (
        "euler-convention",
        "warning",
        "yaw, pitch, roll = r.as_euler('xyz')",
        "roll, pitch, yaw = r.as_euler('xyz')",
    ),
    (
        "euler-convention",
        "warning",
        "R.from_euler('ZYX', [roll, pitch, yaw])",
        "R.from_euler('yxz', [yaw, pitch, roll])",
    ),
    (
        "euler-convention",
        "suggestion",
        "R.from_euler('ZYX', [-yaw, -pitch, -roll])",
        "R.from_euler('z', -yaw)",
    ),
    (
        "clamped-discarded",
        "warning",
        "def f(x):\n    q, clamped = ik.solve(x)\n    send(q)",
        "def f(x):\n    q, clamped = ik.solve(x)\n    send(q, clamped)",
    ),
    ("clamped-discarded", "warning", CLAMP + "q, _ = solve(x)", CLAMP + "q, _ = other(x)"),
    (
        "clamped-discarded",
        "warning",
        "def f(s):\n    for arm in c.convert_targets(s).values():\n        send(arm.joints)",
        "def f(s):\n    for arm in c.convert_targets(s).values():\n        send(arm.joints, arm.clamped)",
    ),
    ("degrees-as-radians", "critical", "math.sin(angle_deg)", "math.sin(math.radians(angle_deg))"),
    (
        "degrees-as-radians",
        "critical",
        "a = np.degrees(b)\nnp.cos(a)",
        "a_deg *= np.pi / 180\nnp.cos(a_deg)",
    ),
    (
        "degrees-as-radians",
        "critical",
        "R.from_euler('z', 90)",
        "R.from_euler('z', 90, degrees=True)",
    ),
    (
        "unbounded-queue",
        "warning",
        node("self.inbox.append(msg)", "deque()"),
        node("self.inbox.append(msg)", "deque(maxlen=1)"),
    ),
    ("unbounded-queue", "warning", "commands = queue.Queue()", "log_lines = queue.Queue()"),
    (
        "unbounded-queue",
        "warning",
        "n.create_subscription(T, 'cmd_vel', f, QoSProfile(history=H.KEEP_ALL))",
        "n.create_subscription(T, 'cmd_vel', f, QoSProfile(history=H.KEEP_LAST, depth=1))",
    ),
    (
        "unclamped-acos",
        "warning",
        "math.acos(np.dot(a, b))",
        "math.acos(np.clip(np.dot(a, b), -1, 1))",
    ),
    (
        "unclamped-acos",
        "warning",
        "s = 2 * w * y\nnp.arcsin(s)",
        "s = 2 * w * y\nif abs(s) < 1: np.arcsin(s)",
    ),
    (
        "unguarded-normalise",
        "suggestion",
        "n = np.linalg.norm(v)\nu = v / n",
        "n = np.linalg.norm(v)\nu = v / n if n > 1e-9 else v",
    ),
    (
        "unguarded-normalise",
        "suggestion",
        "v /= np.linalg.norm(v)",
        "v /= np.linalg.norm(v) + 1e-9",
    ),
    ("float-equality", "suggestion", "if position == 0.3: stop()", "if length == 0.0: stop()"),
    ("float-equality", "suggestion", "if math.hypot(x, y) == 1: stop()", "if scale == 1.0: stop()"),
]


@pytest.fixture
def found(tmp_path):
    def review(source, **options):
        (tmp_path / "code.py").write_text(IMPORTS + dedent(source) + "\n")
        report = review_paths([tmp_path], **options)
        assert not report.notes
        return [(each.rule.name, each.severity) for each in report.findings]

    return review


@pytest.mark.parametrize("rule, severity, fault, _", CASES, ids=[case[0] for case in CASES])
def test_a_planted_fault_is_found(found, rule, severity, fault, _):
    assert found(fault) == [(rule, severity)]


@pytest.mark.parametrize("look_alike", [case[3] for case in CASES], ids=[case[0] for case in CASES])
def test_a_correct_look_alike_is_left_alone(found, look_alike):
    assert found(look_alike) == []


def test_every_source_rule_has_a_case():
    assert {case[0] for case in CASES} == set(SOURCE_RULES)


@pytest.mark.parametrize(
    "plain, negated",
    [
        ("R.from_euler('ZYX', [yaw, pitch, roll])", "R.from_euler('ZYX', [-yaw, -pitch, -roll])"),
        (
            "R.from_euler('ZYX', [-yaw, pitch, -roll])",
            "R.from_euler('ZYX', -np.radians([yaw, pitch, roll]))",
        ),
        ("R.from_euler('ZYX', angles)", "angles = [-a, -b, 0]\nR.from_euler('ZYX', angles)"),
        ("yaw, pitch, roll = r.as_euler('ZYX')", "yaw, pitch, roll = -r.as_euler('ZYX')"),
        (
            "def f(r):\n    y, p, r = r.as_euler('ZYX')\n    return -y, p, r",
            "def f(r):\n    y, p, r = r.as_euler('ZYX')\n    return -y, -p, -r",
        ),
        (
            "tf_transformations.quaternion_from_euler(roll, pitch, yaw)",
            "tf_transformations.quaternion_from_euler(-roll, -pitch, -yaw)",
        ),
    ],
)
def test_only_aims_convention_asks_for_the_negation(found, plain, negated):
    assert found(plain, angles="aim") == [("euler-convention", "warning")]
    assert found(negated, angles="aim") == []
    assert found(plain) == []
