"""Each rule finds its planted fault, and leaves the correct look-alike alone."""

import itertools
import json
import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from aim_teleop_ros.review.page import as_html
from aim_teleop_ros.review.paths import review_paths
from aim_teleop_ros.review.rules import BAG_RULES
from aim_teleop_ros.review.terminal import as_json
from support import bags
from support.bag_scenes import SCENES, commands, fed, packets, stack, states, statuses, tracking
from support.bags import description, header, joints, message, status, times, topic, transforms


def review(tmp_path, records):
    return review_paths([bags.write_bag(tmp_path / "bag", records)], charts=True)


@pytest.mark.parametrize("make, rule, severity, name, when", SCENES)
def test_a_planted_fault_is_found_where_it_is(tmp_path, make, rule, severity, name, when):
    findings = review(tmp_path, make(True)).findings
    assert [(f.rule.name, f.severity, f.topic) for f in findings] == [(rule, severity, name)]
    assert when is None or when[0] <= findings[0].time <= when[1]


@pytest.mark.parametrize("make", [pytest.param(each.values[0], id=each.id) for each in SCENES])
def test_a_correct_look_alike_is_left_alone(tmp_path, make):
    assert [each.failure for each in review(tmp_path, make(False)).findings] == []


def test_every_bag_rule_has_a_scene():
    assert {each.values[1] for each in SCENES} == set(BAG_RULES)


def test_a_faultless_session_gives_no_finding_and_no_note(tmp_path):
    report = review(tmp_path, bags.session(6))
    assert (report.findings, report.notes) == ([], [])


def test_a_reseed_recorded_just_before_the_returning_state_is_not_blind(tmp_path):
    def robot(t):
        return t * 1e-6 + 0.05 * (t > 2)

    records = commands(robot, times(2) + times(3, start=2.3)) + states(
        robot, times(1) + times(3, start=2.302)
    )
    assert "stale-state" not in [each.rule.name for each in review(tmp_path, records).findings]


def test_a_simulators_coarse_clock_is_not_taken_for_speed_or_bursts(tmp_path):
    def command(t):
        return joints(math.floor(t * 30) / 30, shoulder=2.0 * t - 1.9)

    records = topic("/joint_command", [*bags.uneven_times(1.9)], command)
    assert review(tmp_path, records + statuses(tracking, 2) + description()).findings == []


def rules_of(report):
    return {each.rule.name for each in report.findings}


@pytest.mark.parametrize(
    ("rate", "age", "found"), [(1, 0.0001, True), (4, 0.0001, False), (1, 0.015, False)]
)
def test_a_backlog_shows_without_the_senders_clock(tmp_path, rate, age, found):
    records = fed(times(3, 30), lambda t: rate * round(t * 30), age=age, duration=0.031)
    assert rules_of(review(tmp_path, records)) - {"tick-overrun"} == (
        {"backlog"} if found else set()
    )


def test_two_commanders_are_named_in_a_bag_with_no_ticks(tmp_path):
    records = commands(lambda t: 0.1 * t, times(2, 111)) + commands(
        lambda t: 0.8, times(2, 100, 0.003)
    )
    (finding,) = [f for f in review(tmp_path, records).findings if f.rule.name == "two-commanders"]
    assert "shoulder flips between two commands 0.8 rad apart" in finding.failure


def test_a_recorder_that_keeps_one_message_in_thirty_is_named_and_no_rate_is_judged(tmp_path):
    records = [each for each in stack(times(6)) if round(each[0] * 100) % 30 == 0]
    assert rules_of(review(tmp_path, records)) == {"recorder-drops", "gap"}


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("then", [0, -bags.EPOCH], ids=["wall clock", "simulated time"])
def test_a_first_second_logged_at_time_0_gives_a_note_on_the_clock(tmp_path, storage, then):
    records = ((t + then if t >= 1 else -bags.EPOCH, name, m) for t, name, m in bags.session(4))
    report = review_paths([bags.write_bag(tmp_path / "bag", records, storage)])
    assert report.findings == [] and ["the clock was at 0" in n for n in report.notes] == [True]


@pytest.mark.parametrize("logged", ["wall clock", "simulated time"])
def test_a_paused_simulator_gives_a_note_on_the_clock(tmp_path, logged):
    def simulated(t):
        return t - min(max(t - 3.3, 0), 2)

    def state(t):
        return "robot_stale" if 3.8 <= t < 5.3 else "idle"

    def at_rest(t):
        return joints(simulated(t), shoulder=0.0)

    records = description() + topic("/joint_states", times(3.3, 60) + times(9, 60, 5.3), at_rest)
    records += topic("/joint_command", times(3.8) + times(9, start=5.3), at_rest)
    records += topic("/teleop/status", times(9, 25), lambda t: status(simulated(t), state(t)))
    if logged == "simulated time":
        records = [
            (simulated(t), name, each) for t, name, each in sorted(records, key=lambda r: r[0])
        ]
    report = review(tmp_path, records)
    assert report.findings == [] and report.notes
    assert all(re.search(r"clock of /joint_\w+ stands still 1 time", n) for n in report.notes)


def test_a_recorder_that_falls_behind_is_not_taken_for_a_paused_simulator(tmp_path):
    behind = stack(times(0.3), lambda t: t * 25) + description()
    assert review(tmp_path, behind).notes == []
    (note,) = review(tmp_path / "no ticks", [r for r in behind if r[1] != "/teleop/tick"]).notes
    assert "the recorder falls ever further behind" in note


def test_a_state_is_not_stuck_while_the_recorder_is_suspended(tmp_path):
    def recorded(records, resumed):
        return [(resumed if 1 < t < resumed else t, name, each) for t, name, each in records]

    records = recorded(statuses(tracking, 5), 3.5) + recorded(packets(times(5, 50)), 3.51)
    assert review(tmp_path, records).findings == []


def test_a_recorders_hiccup_is_no_pause_and_no_low_rate(tmp_path):
    records = [
        (max(t, 3.9) if t > 2.1 else t, name, m) for t, name, m in states(math.sin, times(7))
    ]
    report = review(tmp_path, records + description())
    assert (report.findings, report.notes) == ([], [])


def test_a_topic_of_a_type_that_only_the_bag_defines_does_no_harm(tmp_path):
    types = get_typestore(Stores.ROS2_JAZZY)
    kind = "aim_teleop/msg/FromTheFuture"
    types.register(get_types_from_msg("float64 time\nstring rival", kind))
    with Writer(tmp_path / "bag", version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        connection = writer.add_connection("/teleop/tick_extras", kind, typestore=types)
        writer.write(connection, 1, types.serialize_cdr(types.types[kind](1.0, ""), kind))
    report = review_paths([tmp_path / "bag"])
    assert (report.findings, report.notes, len(report.bags)) == ([], [], 1)


_NUMBERS = st.sampled_from([0.0, 0.01, 1.0, -1e308, 1e308, math.inf, math.nan])
_JOINT_STATES = st.builds(
    lambda stamp, name, position: message(
        "sensor_msgs/JointState", header=header(stamp), name=name, position=position
    ),
    st.sampled_from([-bags.EPOCH, 0, 0.01, 0.05, 9]),
    st.lists(st.sampled_from(["shoulder", "wrist", ""]), max_size=2),
    st.lists(_NUMBERS, min_size=1, max_size=2),
)
_RECORDS = st.one_of(
    st.tuples(st.sampled_from(["/joint_states", "/joint_command", "cmd"]), _JOINT_STATES),
    st.tuples(
        st.just("/tf"),
        st.builds(
            lambda a, b, w: transforms(0, (a, b), w=w),
            st.sampled_from("ab/"),
            st.sampled_from("ab/"),
            _NUMBERS,
        ),
    ),
    st.tuples(
        st.just("/teleop/status"),
        st.builds(
            status, st.just(0), st.sampled_from(["idle", "tracking", "?"]), position_error=_NUMBERS
        ),
    ),
    st.tuples(
        st.just("/teleop/tick"),
        st.builds(
            bags.tick,
            st.just(0),
            st.integers(0, 3),
            duration=_NUMBERS,
            parameters=st.sampled_from(["", "[]", "{"]),
        ),
    ),
)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from([0, 0.01, 0.6, 2.5]), _RECORDS), min_size=8, max_size=40))
def test_no_jumble_of_messages_is_a_crash(tmp_path_factory, steps):
    moments = itertools.accumulate(step for step, _ in steps)
    records = [(time, *record) for time, (_, record) in zip(moments, steps, strict=True)]
    report = review(tmp_path_factory.mktemp("jumble"), records + description())
    assert "nan" not in "".join(re.findall(r' d="[^"]*"', as_html(report)))
    assert json.loads(as_json(report))["reviewed"]["bags"]


def test_joints_are_read_by_name_in_any_order(tmp_path):
    orders = itertools.cycle([{"shoulder": 1.0, "wrist": 9.0}, {"wrist": 9.0, "shoulder": 1.0}])
    records = topic("/joint_command", times(1), lambda t: joints(t, **next(orders)))
    assert review(tmp_path, records + description()).findings == []


def test_each_namespace_is_held_to_its_own_description(tmp_path):
    records = description() + description(
        bags.URDF.replace('upper="2"', 'upper="4"'), "/twin/robot_description"
    )
    for name in ("/joint_states", "/twin/joint_states"):
        records += topic(name, times(1), lambda t: joints(t, shoulder=3.0))
    assert [each.topic for each in review(tmp_path, records).findings] == ["/joint_states"]


def test_a_description_recorded_after_the_first_commands_covers_them(tmp_path):
    late = [(3.0, *description()[0][1:])]
    (finding,) = review(tmp_path, commands(lambda t: 2.5, times(1)) + late).findings
    assert (finding.rule.name, finding.time) == ("joint-limit", 0.0)


def test_a_recurring_fault_is_one_finding_with_its_worst_case(tmp_path):
    steps = commands(lambda t: 0.5 * (t >= 1) - 1.5 * (t >= 3) + 0.5 * (t >= 5), times(6))
    (finding,) = review(tmp_path, steps + description()).findings
    assert (finding.count, finding.time) == (3, pytest.approx(3.0))
    assert "jumps 1.5 rad in 10 ms" in finding.failure
