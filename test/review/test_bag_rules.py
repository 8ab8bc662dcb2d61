"""Each rule finds its planted fault, and leaves the correct look-alike alone."""

import itertools
import json
import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.review.page import as_html
from aim_teleop_ros.review.paths import review_paths
from aim_teleop_ros.review.rules import BAG_RULES
from aim_teleop_ros.review.terminal import as_json
from support import bags
from support.bag_scenes import SCENES, commands, states, statuses, tracking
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
