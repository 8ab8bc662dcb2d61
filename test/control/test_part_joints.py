"""With a drawer, a lid or a knob in the gripper, `insert` follows its joint. MuJoCo measures the result."""

import numpy as np
import pytest

from aim_teleop_ros.resources import CONFIG
from support.body import down
from support.drawer import holding, opened_with_stray, watch_load
from support.harness import moved
from support.tasks import CASES

HANDLE = (-0.03, 0, 0.06)


def position(body, part):
    return body.world.data.joint(f"part:{part}").qpos[0]


@pytest.mark.parametrize(("seed", "stray"), [(0, (0.02, 0)), (3, (-0.014, 0.014))])
def test_a_hand_that_strays_2_cm_opens_the_drawer_with_under_15_newtons(seed, stray):
    travel, load = opened_with_stray(seed, stray)
    assert travel == pytest.approx(0.1, abs=0.003) and load < 15


def test_a_hand_that_goes_on_past_the_drawers_end_does_not_strain_it():
    body = holding("drawer", HANDLE)
    loads, start = watch_load(body, "drawer"), body.tool("R")
    body.lead({"R": moved(start, (0.05, 0, 0))}, 1.0, 0.5, mode="insert")
    assert body.status.arms["R"].fixture == "drawer/joint" and body.status.arms["R"].follows_joint
    assert np.abs(loads).max() < 15 and np.abs(body.tool("R") - start)[:3, 3].max() < 0.001


def test_a_stiff_drawer_opens_and_one_that_is_blocked_is_pulled_gently(tmp_path):
    text = (CONFIG / "scenes/drawer.yaml").read_text().replace("friction: 2}", "friction: 10}")
    # The fingers squeeze a wider handle harder.
    text = text.replace("[0.05, 0.016, 0.03]", "[0.05, 0.06, 0.03]")
    stop = "obstacles: [{name: stop, box: [0.02, 0.02, 0.02], xyz: [0.56, -0.06, 0.91]}]\nparts:"
    (scene := tmp_path / "stiff.yaml").write_text(text.replace("parts:", stop))
    body = holding("drawer", HANDLE, scene=scene)
    loads = watch_load(body, "drawer")
    body.lead({"R": moved(body.tool("R"), (-0.1, 0, 0))}, 2.0, 1.5, mode="insert")
    assert position(body, "drawer") == pytest.approx(0.06, abs=0.002)
    assert np.abs(loads[-20:]).max() < 1.25 * (10 + 6)  # the friction, and `contact_force`
    assert "contact" in body.status.arms["R"].clamped


def test_a_hand_that_cuts_straight_across_opens_a_lid_along_its_arc():
    body = holding("chest_lid", (0, -0.13, 0.036), "L", -np.pi / 2, scene=CASES / "lid.yaml")
    loads, start, hinge = watch_load(body, "chest_lid"), body.tool("L"), body.pose("chest_lid")
    turned = moved(hinge, turn=(-1.0, 0, 0)) @ np.linalg.inv(hinge) @ start
    body.lead({"L": moved(start, (turned - start)[:3, 3])}, 3.0, 0.7, mode="insert")
    assert position(body, "chest_lid") == pytest.approx(1.0, abs=0.04)
    assert body.tool("L") == pytest.approx(turned, abs=0.02) and np.abs(loads).max() < 15


def test_a_knob_turns_with_the_hands_twist_and_not_with_its_drift(tmp_path):
    (scene := tmp_path / "knob.yaml").write_text(
        "parts: [{name: knob, box: [0.04, 0.03, 0.03], xyz: [0.56, -0.2, 0.92], "
        "joint: {type: revolute, axis: [0, 0, 1]}}]"
    )
    body = holding("knob", (0, 0, 0.012), scene=scene)
    start = body.tool("R")
    body.lead({"R": moved(start, (0.02, 0, 0.02), (0, 0, 0.6))}, 2.0, 0.5, mode="insert")
    assert position(body, "knob") == pytest.approx(0.6, abs=0.03)
    assert body.tool("R")[:3, 3] == pytest.approx(start[:3, 3], abs=0.001)


def test_travel_refuses_to_carry_a_drawer_and_avoids_it_where_it_now_is():
    body = holding("drawer", HANDLE)
    start = body.tool("R")
    assert not body.travel({"R": moved(start, (0, -0.2, 0.1))})
    assert "holds drawer, which moves only along its joint" in body.why
    assert np.abs(body.tool("R") - start).max() < 0.001

    beside = down((0.5, -0.12, 0.95))  # It is clear of the drawer only while that is shut.
    body.lead({"R": moved(start, (-0.125, 0, 0))}, 2.0, 0.5, mode="insert")
    body.lead({"R": body.tool("R")}, 0.1, 0.8, grip=1)
    assert body.travel({"R": moved(beside, (0, 0, 0.15))}), body.why
    assert not body.travel({"R": beside}) and "inside drawer" in body.why
    assert position(body, "drawer") == pytest.approx(0.125, abs=0.003)
