"""The bound on contact force, against the forces that MuJoCo finds."""

import numpy as np
import pytest

from support.feel import PIN_TOP, PRESSING, Feel, error_at_rest, pick_up, pointing_down, press
from support.harness import moved

SIMULATORS = [
    {},
    {"sags": True, "rate": 60.0, "state_delay": 0.02},
    {"sags": True, "drive_lag": 0.048},
    {"sags": True, "drive_lag": 0.143},
]


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_a_tool_that_is_pushed_past_a_pin_presses_gently_and_steadily_and_says_so(simulator):
    feel = Feel(scene=PRESSING, **simulator)
    held = press(feel)[-120:]
    assert 4.0 < held.min() <= held.max() < 8.0
    assert feel.arm.clamped == ("contact",)
    assert "the tool presses down on pin with 6 N" in feel.arm.message
    clear = pointing_down(PIN_TOP, (0, 0, 0.04))
    feel.go(clear, 0.5, 1.5, mode="insert", grip=0.0)
    assert feel.arm.clamped == ()
    assert feel.force_on("pin") == 0.0


def test_precision_is_bounded_too_at_the_force_that_is_asked_for():
    feel = Feel(scene=PRESSING, contact_force=20)
    assert press(feel, mode="free", precision=1)[-1] == pytest.approx(20.0, rel=0.25)


@pytest.mark.parametrize(
    "off", [{"known": False}, {"drive_stiffness": 0}, {"contact_force": 0, "free_contact_force": 0}]
)
def test_with_the_stiffness_unknown_or_no_bound_it_presses_as_hard_as_the_drives_do(off):
    feel = Feel(scene=PRESSING, **off)
    assert press(feel)[-1] > 60.0
    assert "contact" not in feel.arm.clamped


def test_nothing_winds_up_against_a_contact_in_free():
    """The force is that of a robot with no compensation, however long it lasts."""
    forces = []
    for known in (False, True):
        feel = Feel(known, scene=PRESSING)
        press(feel, mode="free", depth=0.002)
        feel.run(4.0)
        forces.append(feel.force_on("pin"))
    assert forces[1] == pytest.approx(forces[0], abs=1.0)


@pytest.mark.parametrize("simulator", SIMULATORS[1:3])
def test_a_payload_that_outweighs_the_bound_is_lifted_and_is_no_contact(simulator):
    feel, causes = Feel(scene=PRESSING, **simulator), set()
    feel.each_cycle.append(
        lambda: feel.world.parts()["weight"].p[2] > 0.93 and causes.update(feel.arm.clamped)
    )
    assert error_at_rest(feel, pick_up(feel, rest=2.0, mode="insert")) < 0.0003
    assert "contact" not in causes
    assert 4.0 < press(feel, over=0.03)[-1] < 8.0, "its weight is not added to the force"


def test_a_tool_that_is_blocked_along_its_axis_still_twists():
    feel = Feel(scene=PRESSING)
    press(feel)
    before, deep = feel.tool(), feel.last_hand
    feel.follow(lambda t: moved(deep, turn=(0, 0, min(0.2, 0.3 * t))), 3.0, mode="insert")
    turned = feel.tool()[:3, :3] @ before[:3, :3].T
    assert np.arctan2(turned[1, 0], turned[0, 0]) == pytest.approx(0.2, abs=0.01)
    assert 2.0 < feel.force_on("pin") < 8.0


@pytest.mark.parametrize("simulator", SIMULATORS[:2])
def test_when_what_blocks_it_gives_way_the_tool_does_not_lunge_at_the_next_thing(simulator):
    feel, forces = Feel(scene=PRESSING, **simulator), []
    press(feel)
    blocked_at, model = feel.tool()[2, 3], feel.world.model
    model.opt.enableflags = 0  # With sleep on, MuJoCo does not look at a fixed body again.
    model.body("pin").pos[2] -= 0.012
    feel.each_cycle.append(lambda: forces.append(feel.force_on("pin")))
    feel.run(2.0)
    assert feel.tool()[2, 3] == pytest.approx(blocked_at - 0.012, abs=0.001)
    assert max(forces) < 30.0
    assert 4.0 < forces[-1] < 8.0


def test_a_steady_push_does_not_carry_the_arm_away():
    feel = Feel()
    feel.follow(lambda t: feel.start, 0.3, mode="insert")
    feel.world.data.body("link:left_arm_link6").xfrc_applied[2] = -30.0
    times, points = feel.follow(lambda t: feel.start, 4.0, mode="insert")
    heights = points[:, 2] - feel.start[2, 3]
    assert heights.min() > -0.02
    later = heights[times > 1.0]
    assert (np.maximum.accumulate(later) - later).max() < 0.001, "nor does it rise and sink"


@pytest.mark.parametrize("simulator", [*SIMULATORS[1:], {"robot": "so101"}])
def test_motion_in_free_air_is_not_taken_for_contact(simulator):
    errors, causes = [], set()
    for force in (0, 6):
        feel = Feel(filter="adaptive", contact_force=force, **simulator)
        feel.each_cycle.append(lambda feel=feel: causes.update(feel.arm.clamped))

        def hand(t, start=feel.start):
            axis = start[:3, 2]
            return moved(
                start, -0.06 * axis * abs((t + 0.5) % 1.0 - 0.5), 0.12 * axis * np.sin(2 * t)
            )

        times, points = feel.follow(hand, 2.0, mode="insert")
        errors.append(np.linalg.norm(points - [hand(t)[:3, 3] for t in times], axis=1).mean())
    assert "contact" not in causes
    assert errors[1] < errors[0] + 0.0005


def test_a_soft_thing_is_pressed_no_harder_although_it_gives_way():
    feel, forces = Feel(), []
    start = pointing_down(PIN_TOP, (0, 0, 0.1))
    feel.go(start)

    def spring():
        forces.append(1000.0 * max(0.0, start[2, 3] - 0.005 - feel.tool()[2, 3]))
        feel.world.data.body("link:left_arm_link6").xfrc_applied[2] = forces[-1]

    feel.each_cycle.append(spring)
    feel.follow(lambda t: moved(start, (0, 0, -min(0.04, 0.01 * t))), 7.0, mode="insert")
    assert 5.0 < forces[-1] <= max(forces) < 10.0


def test_on_a_busy_machine_it_still_gets_there_and_presses_gently():
    feel, chance = Feel(scene=PRESSING, sags=True), np.random.default_rng(0)
    feel.tick_time = lambda: min(0.12, chance.exponential(0.025))
    held = press(feel)[-80:]
    assert 3.0 < held.min() <= held.max() < 12.0


@pytest.mark.parametrize("seed", range(2))
def test_on_a_busy_machine_late_joint_states_are_not_taken_for_contact(seed):
    feel, chance, causes = Feel(), np.random.default_rng(seed), set()
    feel.tick_time = feel.robot_stall = lambda: min(0.09, chance.exponential(0.04))
    feel.state_delay = 0.02
    feel.each_cycle.append(lambda: causes.update(feel.arm.clamped))
    for depth in (0.06, 0.0) * 3:
        goal = moved(feel.start, -depth * feel.start[:3, 2])
        _, points = feel.go(goal, 0.8, 0.7, mode="insert")
        assert np.linalg.norm(points[-1] - goal[:3, 3]) < 0.003
    assert "contact" not in causes
