"""In every mode, MuJoCo finds that an arm presses gently and keeps its speed limits."""

import json

import numpy as np
import pytest

from support.drafted import drafted_arm
from support.feel import PIN_TOP, PRESSING, Feel, eased, pick_up, pointing_down, press
from support.harness import entry, moved
from support.pressing import press_at_random, top_speeds

FREE_FORCE = {"r1": 40.0, "so101": 20.0, "drafted": 40.0}  # N, as the manual gives them
GENTLE_FORCE = 6.0
# With each of these seeds, every robot reaches the slab.
SEEDS = {
    "free": 1,
    "rotate": 1,
    "insert": 3,
    "joints": 3,
    "free+precision": 5,
    "joints+precision": 5,
}


@pytest.mark.parametrize("mode", SEEDS)
@pytest.mark.parametrize("robot", FREE_FORCE)
def test_a_fixed_part_is_pressed_within_the_bound_and_is_named_and_let_go(robot, mode, tmp_path):
    profile = drafted_arm(tmp_path) if robot == "drafted" else robot
    pressed, _ = press_at_random(SEEDS[mode], mode, robot=profile)
    is_gentle = mode == "insert" or "precision" in mode
    bound = GENTLE_FORCE if is_gentle else FREE_FORCE[robot]
    assert 0.5 * bound < pressed.steady <= 1.25 * bound
    assert not is_gentle or pressed.peak <= 40.0
    assert "on slab with" in pressed.message
    assert pressed.released < 2.0
    assert pressed.wandered < 0.005


def test_an_elbow_is_bounded_and_named_too():
    pressed, _ = press_at_random(4, "joints", link="left_arm_link4")
    assert 10.0 < pressed.steady <= 50.0
    assert pressed.message.startswith("left_arm_link3 presses on slab")


@pytest.mark.parametrize("mode", ["free", "insert", "joints+precision"])
def test_a_part_that_is_not_known_is_pressed_within_the_bound_too(mode):
    pressed, _ = press_at_random(2, mode, sees=False)
    bound = FREE_FORCE["r1"] if mode == "free" else GENTLE_FORCE
    assert 0.5 * bound < pressed.steady <= 1.25 * bound


def test_a_policy_that_aims_5_mm_into_a_part_keeps_the_bound():
    assert press(Feel(scene=PRESSING), mode="free", depth=0.005)[-100:].max() <= 50.0


@pytest.mark.parametrize("how", [{"mode": "insert"}, {"mode": "free", "precision": 1}])
def test_the_first_touch_of_a_known_part_is_gentle_at_top_speed(how):
    assert 4.0 < press(Feel(scene=PRESSING), speed=0.1, **how).max() <= 40.0


def test_in_free_a_fixed_part_is_not_struck_at_full_speed():
    feel, forces = Feel(scene=PRESSING), []
    feel.go(pointing_down(PIN_TOP, (0, 0, 0.2)), grip=0.0)
    feel.each_cycle.append(lambda: forces.append(feel.force_on("pin")))
    feel.go(pointing_down(PIN_TOP, (0, 0, -0.02)), 0.25, grip=0.0)
    assert 30.0 < max(forces) < 120.0


def test_an_arm_that_is_released_with_a_weight_in_hand_stays_where_it_is():
    feel = Feel(scene=PRESSING, sags=True)
    pick_up(feel, rest=0.3)
    before, feel.fields = feel.tool(), {"clutch": 0}
    feel.run(3.0)
    assert np.linalg.norm((feel.tool() - before)[:3, 3]) < 0.003
    assert feel.world.parts()["weight"].p[2] > 0.98


def test_in_free_the_gearboxs_ring_is_lifted():
    feel = Feel(scene="gearbox_full", sags=True)
    ring = feel.world.parts()["ring"].p
    hub = np.add(ring, (0, 0, 0.04))
    for height, grip in ((0.1, 1.0), (0.0, 1.0), (0.0, 0.0), (0.1, 0.0)):
        feel.go(pointing_down(hub, (0, 0, height)), 1.0, 0.7, grip=grip)
    assert feel.world.parts()["ring"].p[2] - ring[2] > 0.09
    assert feel.arm.clamped == ()


def test_in_free_a_block_of_1_kg_is_pushed_along_the_table(tmp_path):
    block = {"name": "block", "box": [0.1, 0.1, 0.05], "mass": 1.0, "xyz": [0.55, 0.2, 0.925]}
    (scene := tmp_path / "push.yaml").write_text(json.dumps({"table_top": 0.9, "parts": [block]}))
    feel = Feel(scene=str(scene))
    for point in ((0.55, 0.32, 1.05), (0.55, 0.32, 0.935), (0.55, 0.15, 0.935)):
        feel.go(pointing_down(point), 1.5, 0.5, grip=0.0)
    assert feel.world.parts()["block"].p[1] < 0.1
    assert feel.tool()[1, 3] == pytest.approx(0.15, abs=0.003)


@pytest.mark.parametrize(
    ("told", "fix"),
    [({"known": False}, "aim-teleop tune"), ({"drive_stiffness": 0}, "drive_stiffness")],
)
def test_where_the_drives_are_not_known_the_status_says_that_force_is_not_bounded(told, fix):
    message = Feel(**told).converter.status().message
    assert "Force is not bounded" in message
    assert fix in message
    assert "Force" not in Feel().converter.status().message


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("mode", "limits"), [("free", (1.0, 3.0)), ("joints", (1.0, 3.0)), ("insert", (0.1, 0.5))]
)
def test_the_measured_tool_keeps_within_a_tenth_of_its_speed_limits(mode, limits, seed):
    chance, feel = np.random.default_rng(seed), Feel(filter="adaptive")
    home = np.array([feel.world.positions()[name] for name in feel.model.arms["L"].joints])
    way, first, began = chance.normal(size=6), len(feel.states), feel.now
    way[:3] = -feel.start[:3, 2] if mode == "insert" else np.abs(way[:3]) * (-1, 1, 1)

    def hand(now):
        share = eased(abs((now - began + 0.7) % 1.4 - 0.7) / 0.3)
        if mode == "joints":
            return [{"id": "L", "mode": mode, "joints": (home + 0.9 * share * way).tolist()}]
        by = 0.4 * share * way[:3] / np.linalg.norm(way[:3])
        return [entry("L", moved(feel.start, by, 0.3 * share * way[3:]), mode=mode)]

    feel.hand = hand
    feel.run(2.0)
    assert 0.7 < (top_speeds(feel, first) / limits).max() <= 1.1


def test_no_command_is_further_from_a_blocked_joint_than_a_controller_tolerates():
    feel = Feel(known=False, scene=PRESSING, max_following_error=0.16)
    feel.world.command = lambda _: None
    feel.go(moved(feel.start, (-0.2, 0.1, 0.2)), 0.5, 0.5)
    measured = feel.world.positions()
    errors = [abs(at - measured[name]) for name, at in feel.commands[-1][1].items()]
    assert 0.15 < max(errors) <= 0.16 + 1e-6


def test_a_speed_scale_slows_the_tool_by_that_share():
    feel = Feel(speed_scale=0.1)
    first = len(feel.states)
    feel.go(moved(feel.start, (-0.1, 0.1, 0.2)), 0.3, 0.5)
    assert top_speeds(feel, first)[0] == pytest.approx(0.1, rel=0.1)
