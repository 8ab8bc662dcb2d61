"""Compensation and the contact bound on hobby servos, whose stiffness is only roughly known."""

import numpy as np
import pytest

from support.follower_arm import FOLDED, UPRIGHT, FollowerArm
from support.follower_cell import led

STRETCHED = (0.0, 1.0, -1.3, 0.0, 0.0, 0.5)
TOUR = (UPRIGHT, (0.8, 0.6, -0.9, 0.3, 1.0, 0.2), (-0.8, -0.3, 0.2, 1.2, -1.0, 1.0), STRETCHED)
# The control does not know these parts, which are not on tf.
SCENE = """
version: 1
parts:
  - {name: post, fixed: true, box: [0.2, 0.04, 0.3], xyz: [0.27, -0.14, 0.15]}
  - {name: step, fixed: true, box: [0.2, 0.1, 0.06], xyz: [0.25, 0.15, 0.03]}
"""
PRESSES = {
    "post": [(1.2, -0.5, 0.4, 1.0, 0, 0)],
    "step": [(-0.6, -0.5, 0.4, 1.0, 0, 0), (-0.6, 0.1, 0.4, 1.0, 0, 0)],
}
SERVOS = {"soft": (12, 0.17), "usual": (12, 0.3), "stiff": (12, 0.38), "at 5 V": (5, 0.3)}


@pytest.mark.parametrize("kind", SERVOS)
def test_free_air_is_no_contact_and_the_arm_neither_hunts_nor_creeps(kind):
    volts, drive = SERVOS[kind]
    with led(FollowerArm(start=FOLDED, volts=volts, drive=drive)) as desk:
        ik = desk.cell.converter.ik
        pressed = []
        desk.each_cycle.append(lambda _: pressed.append(ik.drives["L"].contact))
        desk.engage()
        for angles in TOUR:
            desk.lead(angles, 1.5, 0.6)
            assert desk.arm.angles == pytest.approx(angles, abs=0.05 if volts == 12 else 0.08)
        desk.wait(1.5)
        desk.cell.mark()
        for _ in range(2):
            desk.sender.clutch = False
            desk.wait(0.6)
            desk.engage(0.3)
        assert not any(pressed) and desk.cell.travel() < 0.005
        assert ik.drives["L"].seed_count == 1  # Its joint states were never in doubt.


@pytest.mark.parametrize("body", PRESSES)
@pytest.mark.parametrize("kind", ["soft", "usual", "stiff"])
def test_an_unknown_obstacle_is_pressed_gently_with_no_stall_and_then_let_go(kind, body, tmp_path):
    (scene := tmp_path / "scene.yaml").write_text(SCENE)
    arm, forces = FollowerArm(scene=str(scene), drive=SERVOS[kind][1]), []
    with led(arm) as desk:
        desk.engage()
        for angles in PRESSES[body]:
            desk.lead(angles, 1.5, 0.0)
        desk.wait(2.0)
        desk.each_cycle.append(lambda _: forces.append(arm.force_on(body)))
        desk.wait(0.5)
        assert "contact" in desk.cell.status.arms["L"].clamped and desk.cell.status.remarks == ()
        assert 2.0 < np.mean(forces) < 8.0  # With no bound it is 15 N or more, or a stall.
        desk.sender.clutch = False
        desk.wait(2.0)
        assert forces[-1] < 3.0
