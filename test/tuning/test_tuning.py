"""`tune`'s script and fit, through the wire, against drives whose figures the test has set."""

import random

import numpy as np
import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.tuning.motions import ASIDE, RISE, Motions
from support import feel as measures
from support.feel import PRESSING, Feel, error_at_rest, press, tune, tuned


@pytest.mark.parametrize(
    ("lag", "sags"), [(0.03, True), (0.06, False), (0.15, False), (0.15, True)]
)
def test_any_drive_is_close_to_the_hand_once_tuned(lag, sags, tmp_path):
    drives = tune(Feel(known=False, lag=lag, sags=sags))
    assert drives.lag == pytest.approx(lag, abs=0.008)
    assert drives.stiffness == pytest.approx(1050 * sags, rel=0.03)
    feel = Feel(known=False, lag=lag, sags=sags, filter="adaptive", **tuned(drives, tmp_path))
    assert measures.lag(feel) < 0.04
    assert error_at_rest(feel, feel.start) < 0.0005


def test_it_finds_the_same_with_compensation_on_and_wrong_and_over_a_lossy_link():
    chance = random.Random(1)
    drives = tune(
        Feel(sags=True, drive_lag=0.14, drive_stiffness=700), lambda: chance.random() < 0.15
    )
    assert drives.lag == pytest.approx(0.095, abs=0.008)
    assert drives.stiffness == pytest.approx(1050, rel=0.03)


def test_late_joint_states_are_not_taken_for_lag_or_for_contact(tmp_path):
    drives = tune(Feel(known=False, state_delay=0.1))
    assert (drives.lag, drives.delay) == pytest.approx((0.095, 0.1), abs=0.01)
    feel = Feel(
        known=False,
        state_delay=0.1,
        scene=PRESSING,
        drive_stiffness=1050,
        **tuned(drives, tmp_path),
    )
    assert 3.0 < press(feel)[-100:].mean() < 7.5


def test_it_moves_no_further_than_it_says_and_ends_where_it_began():
    feel = Feel(known=False)
    first = len(feel.states)
    tune(feel)
    for arm in "LR":
        points = np.array([feel.tool(joints, arm)[:3, 3] for _, joints in feel.states[first::5]])
        away = points - points[0]
        assert np.abs(away[:, :2]).max() < ASIDE + 0.002
        assert -0.001 < away[:, 2].min() < 0.02 < away[:, 2].max() < RISE + 0.002
        assert np.abs(away[-1]).max() < 0.0005


def test_a_robot_that_takes_no_commands_gives_no_figures():
    feel = Feel(known=False)
    feel.world.command = lambda _: None
    with pytest.raises(TeleopError, match="of arm L did not follow its command"):
        tune(feel)


def test_a_stop_ends_it():
    feel = Feel(known=False)
    began, stop = feel.now, b'{"v":1,"type":"ee_targets","estop":1}'
    feel.each_cycle.append(
        lambda: (
            2 < feel.now - began < 2.05 and feel.receiver.handle(stop, ("127.0.0.1", 9), feel.now)
        )
    )
    with pytest.raises(TeleopError, match="emergency stop"):
        tune(feel)


def test_it_waits_for_a_receiver_that_is_slow_to_take_the_engage():
    run = LockStep(delay=0.3)
    motions = Motions(run.context)
    run.run(motions.steps())
    assert motions.samples["L"] and motions.samples["R"]


def test_arms_that_never_take_the_engage_end_it():
    run = LockStep()
    with pytest.raises(TeleopError, match=r"do not follow \(released\)"):
        run.run(Motions(run.context).steps(), lambda fields: fields | {"clutch": 0})
