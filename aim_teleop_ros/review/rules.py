"""Defines each review rule's name, principle and fix. docs/review.md lists them for users."""

from dataclasses import dataclass
from enum import StrEnum


class Severity(StrEnum):
    CRITICAL = "critical"  # The machine does the wrong thing.
    WARNING = "warning"  # It loses performance or robustness.
    SUGGESTION = "suggestion"


CRITICAL, WARNING, SUGGESTION = Severity


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    area: str
    severity: Severity  # the highest that the rule reports; a mild case may rank lower
    principle: str
    fix: str


def _by_name(*rules: Rule) -> dict[str, Rule]:
    return {rule.name: rule for rule in rules}


SOURCE_RULES = _by_name(
    Rule(
        "wall-clock-interval",
        "Real time",
        WARNING,
        "Intervals are measured on a monotonic clock.",
        "Use time.monotonic() or time.perf_counter() at both ends.",
    ),
    Rule(
        "blocking-callback",
        "Real time",
        CRITICAL,
        "Nothing blocks in a callback.",
        "Use a timer, call_async() with a done-callback, or a worker thread.",
    ),
    Rule(
        "catch-up-loop",
        "Real time",
        WARNING,
        "Missed ticks are skipped, not queued.",
        "Restart the schedule when late: deadline = max(deadline + period, now).",
    ),
    Rule(
        "quaternion-order",
        "Frames",
        CRITICAL,
        "A quaternion is read in the order that it was written in.",
        "Reorder it at this boundary, or pass scalar_first=True to SciPy.",
    ),
    Rule(
        "euler-convention",
        "Frames",
        WARNING,
        "Roll, pitch and yaw follow one convention throughout.",
        'Use "ZYX" with (yaw, pitch, roll); under --angles aim, negate all three going in and out.',
    ),
    Rule(
        "clamped-discarded",
        "Kinematics",
        WARNING,
        "A solver's report that it missed its target is passed on to the operator.",
        "Read `clamped`, and report it or stop.",
    ),
    Rule(
        "degrees-as-radians",
        "Kinematics",
        CRITICAL,
        "Calculations use angles in radians.",
        "Convert once, with math.radians(), or pass degrees=True.",
    ),
    Rule(
        "unbounded-queue",
        "Ordering",
        WARNING,
        "On a control path the latest value wins, and nothing queues.",
        "Keep only the newest value: a variable, deque(maxlen=1), or a history depth of 1.",
    ),
    Rule(
        "unclamped-acos",
        "Numerics",
        WARNING,
        "The argument of acos or asin is held within -1 to 1.",
        "Clamp it with max(-1.0, min(1.0, x)), or use atan2.",
    ),
    Rule(
        "unguarded-normalise",
        "Numerics",
        SUGGESTION,
        "A length is checked for zero before it is used as a divisor.",
        "Compare the length with a small number first, and decide what zero should mean.",
    ),
    Rule(
        "float-equality",
        "Numerics",
        SUGGESTION,
        "Computed floats are compared within a tolerance.",
        "Use math.isclose(), or compare the difference with a tolerance.",
    ),
)

BAG_RULES = _by_name(
    Rule(
        "low-rate",
        "Real time",
        WARNING,
        "A control stream keeps its rate.",
        "Take load off the machine, or move slow work out of the publisher's thread.",
    ),
    Rule(
        "tick-overrun",
        "Real time",
        WARNING,
        "A tick uses at most 80% of its budget.",
        "Give the control process a core of its own, or find what it waits for.",
    ),
    Rule(
        "burst-after-stall",
        "Real time",
        WARNING,
        "Missed ticks are skipped, not queued.",
        "After a stall, run one tick and restart the schedule from the present.",
    ),
    Rule(
        "missing-frame",
        "Frames",
        WARNING,
        "Every frame in use is part of one tf tree.",
        "Publish the missing transform or correct the name, and record /tf_static too.",
    ),
    Rule(
        "two-parents",
        "Frames",
        CRITICAL,
        "A frame has one parent.",
        "Stop one of the publishers, or have it publish the transform above that frame's root.",
    ),
    Rule(
        "non-unit-quaternion",
        "Frames",
        CRITICAL,
        "An orientation is a quaternion of length 1.",
        "Normalise it before publishing; no rotation is w = 1, not all zeros.",
    ),
    Rule(
        "stale-state",
        "Sensors",
        CRITICAL,
        "Commands stop moving when the robot's state is not fresh.",
        "Time the state's arrival on a monotonic clock, and brake when it is 0.5 s old.",
    ),
    Rule(
        "frozen-state",
        "Sensors",
        CRITICAL,
        "Commands stop moving when the robot's state does not respond to them.",
        "Check that the drives are on and the driver reads them; stop on a large following error.",
    ),
    Rule(
        "joint-limit",
        "Kinematics",
        CRITICAL,
        "Joints stay within their limits.",
        "Enforce the limits in the solver, and check the units and the calibration.",
    ),
    Rule(
        "long-clamping",
        "Kinematics",
        WARNING,
        "An operator who is told `clamped` backs off.",
        "Show `clamped` to the operator, and bring the task within the arm's free reach.",
    ),
    Rule(
        "unreported-miss",
        "Kinematics",
        CRITICAL,
        "A target is reached, or the miss is reported.",
        "Look for an obstacle, a weak drive or a wrong model, and report the following error.",
    ),
    Rule(
        "stuck-state",
        "State",
        CRITICAL,
        "A state ends when its cause does.",
        "Work the state out afresh from its inputs on every tick.",
    ),
    Rule(
        "flapping-state",
        "State",
        WARNING,
        "A state does not switch back and forth.",
        "Debounce the clutch, or fix the drop-outs of the link or of the robot's state.",
    ),
    Rule(
        "motion-while-stopped",
        "State",
        CRITICAL,
        "A released or stopped arm brakes, and then holds.",
        "Gate the last stage on the state, and look for a second publisher of the commands.",
    ),
    Rule(
        "two-commanders",
        "State",
        CRITICAL,
        "One node commands each joint.",
        "End the other publisher, or give each stack its own namespace or ROS_DOMAIN_ID.",
    ),
    Rule(
        "joint-step",
        "Motion",
        CRITICAL,
        "A joint's position is continuous.",
        "Start from the last command and limit the rate; unwrap angles that pass a half turn.",
    ),
    Rule(
        "joint-speed",
        "Motion",
        CRITICAL,
        "Joints keep to their speed limits.",
        "Limit the speed in the solver, using the measured time step.",
    ),
    Rule(
        "joint-acceleration",
        "Motion",
        WARNING,
        "Joints keep to their acceleration limit.",
        "Limit the change of speed on each tick, or filter the target.",
    ),
    Rule(
        "chatter",
        "Motion",
        WARNING,
        "Motion is free of oscillation.",
        "Filter the input, lower the gain, or add damping near singularities.",
    ),
    Rule(
        "stamp-backwards",
        "Ordering",
        WARNING,
        "A stream's stamps never go back.",
        "Drop older messages, and look for a second publisher or a clock that is being set.",
    ),
    Rule(
        "seq-backwards",
        "Ordering",
        WARNING,
        "The latest packet wins.",
        "Drop a packet whose seq is not above the last one accepted.",
    ),
    Rule(
        "backlog",
        "Ordering",
        CRITICAL,
        "Input never queues: each tick acts on the newest packet.",
        "Read every waiting packet before each tick, and timestamp each on arrival.",
    ),
    Rule(
        "recorder-drops",
        "Ordering",
        WARNING,
        "A recording holds every message, at its time.",
        "Record again with a current recorder, on a machine and a disk that are less loaded.",
    ),
    Rule(
        "gap",
        "Ordering",
        WARNING,
        "A stream arrives without gaps.",
        "Check the network, the publisher's load, and the queue depths of it and the recorder.",
    ),
    Rule(
        "not-finite",
        "Numerics",
        CRITICAL,
        "NaN and infinity never leave a node.",
        "Check values before publishing them, and find the division or acos that made this one.",
    ),
)
