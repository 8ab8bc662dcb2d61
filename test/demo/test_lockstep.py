"""The scripts, judged on MuJoCo's robot and parts."""

import pytest

from aim_teleop_ros.demo.assembly import Assembly
from aim_teleop_ros.demo.ground_truth import JointGroundTruth
from aim_teleop_ros.demo.lockstep import LockStep
from aim_teleop_ros.demo.tour import Tour
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.senders.scripting.context import ScriptFailure
from support.makers import profile_of


def tour_of(run):
    return Tour(run.context, JointGroundTruth(run.world.robot, run.world.positions))


@pytest.mark.parametrize("robot", ["r1", "so101", "g1", "panda", "ur5"])
def test_the_tour_passes_on_every_robot(robot, tmp_path):
    run = LockStep(Parameters(robot=profile_of(robot, tmp_path)))
    tour = tour_of(run)
    run.run(tour.steps())
    assert max(distance for distance, _ in tour.final_errors) < 0.001


@pytest.mark.parametrize(
    ("sabotage", "words"),
    [
        (lambda fields: fields | {"clutch": 1}, "should have held still"),
        (lambda fields: fields | {"precision": 0}, "faster than 0.05"),
        (
            lambda fields: {key: value for key, value in fields.items() if key != "seq"},
            "should have held still",
        ),
        (
            lambda fields: fields | {"arms": [arm | {"mode": "free"} for arm in fields["arms"]]},
            "waited in vain",
        ),
    ],
    ids=["clutch", "precision", "ordering", "modes"],
)
def test_the_tour_fails_if_a_rule_is_not_kept(sabotage, words):
    run = LockStep()
    with pytest.raises(ScriptFailure, match=words):
        run.run(tour_of(run).steps(), sabotage)


def assert_seated(parts):
    """By the gearbox's own figures, in millimetres."""
    x, y, z = (1e3 * value for value in parts["carrier"].p)
    pins = [(x, y - 54), (x - 46.765, y + 27), (x + 46.765, y + 27)]
    for pin in pins:
        gear = min(
            parts.values(),
            key=lambda part: abs(1e3 * part.p[0] - pin[0]) + abs(1e3 * part.p[1] - pin[1]),
        )
        assert [1e3 * value for value in gear.p] == pytest.approx([*pin, z + 10.35], abs=0.5)
        assert gear.angle_to(parts["carrier"]) < 0.2


def test_the_assembly_seats_three_gears_with_both_arms_and_every_mode():
    run, used = LockStep(seed=4), set()

    def note(fields):
        used.update((arm["id"], arm["mode"]) for arm in fields["arms"])
        return fields

    run.run(Assembly(run.context).steps(), note)
    assert_seated(run.world.parts())
    assert used == {(arm, mode) for arm in "LR" for mode in ("free", "insert", "rotate")}


def test_the_assembly_takes_up_the_work_with_a_gear_in_hand():
    run = LockStep()

    def until_lifted():
        for fields in Assembly(run.context).steps():
            if run.world.parts()["gear_2"].p[2] > 0.93:
                return
            yield fields

    run.run(until_lifted())
    run.run(run.context.hold(1.0, clutch=0))
    run.context = type(run.context)(run.context.session, run.now, lambda _: None)
    run.run(Assembly(run.context).steps())
    assert_seated(run.world.parts())


def test_fingers_that_let_go_drop_the_gear_and_fail_the_assembly():
    run = LockStep()

    def slippery(fields):
        if run.world.parts()["gear_1"].p[2] > 0.94:
            run.world.model.geom_friction[:, 0] = 0.001
        return fields

    with pytest.raises(ScriptFailure, match="gear_1 was dropped"):
        run.run(Assembly(run.context).steps(), slippery)


def test_a_gear_that_is_left_turned_is_named():
    run = LockStep()

    def knock(fields):
        if run.world.parts()["gear_3"].p[2] > 0.94 and not knocked:
            joint = run.world.model.body("gear_1").jntadr[0]
            knocked.append(at := run.world.model.jnt_qposadr[joint])
            run.world.data.qpos[at + 3 : at + 7] = (0.970, 0.0, 0.0, 0.242)  # 28 degrees
        return fields

    knocked = []
    with pytest.raises(ScriptFailure, match=r"^gear_1 is turned 28 degrees$"):
        run.run(Assembly(run.context).steps(), knock)


def test_with_gravity_not_cancelled_the_tool_hangs_low_and_the_tour_still_passes():
    run = LockStep(sags=True, compensated=False)
    run.run(run.context.hold(2.0))
    arm = run.converter.status().arms["L"]
    assert 0.004 < arm.commanded.p[2] - arm.measured.p[2] < 0.010  # 6.6 mm in Isaac Lab
    run.run(tour_of(run).steps())


def test_a_stop_ends_the_tour_so_that_it_cannot_engage_again_by_itself():
    run = LockStep()
    began = run.now
    with pytest.raises(ScriptFailure, match="emergency stop"):
        run.run(
            Tour(run.context).steps(),
            lambda fields: fields | {"estop": int(1 < run.now - began < 1.1)},
        )
    assert run.now - began < 1.5
