"""The scripted operator, judged on MuJoCo's parts by the gearbox's own figures."""

import math

import numpy as np
import pytest

from aim_teleop_ros.demo.assembly import Assembly
from aim_teleop_ros.demo.assembly.gearbox import Gearbox
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure
from support.gearbox import PINS, assert_assembled, build, millimetres, place, yaw


def start(scene="gearbox", seed=0):
    run, said = LockStep(Parameters(scene=scene), seed), []
    run.context.say = said.append
    return run, Assembly(run.context, Gearbox(scene)), said


def assert_three_seated(parts):
    gears = sorted(millimetres(parts, f"gear_{n}") for n in (1, 2, 3))
    assert np.array(gears) == pytest.approx(
        np.array([[*at, 10.35] for at in sorted(PINS)]), abs=0.5
    )
    assert max(abs(yaw(parts, f"gear_{n}")) for n in (1, 2, 3)) < math.degrees(0.2)


def test_three_gears_are_seated_with_both_arms_at_once():
    (run, assembly, _), together = start(seed=4), []

    def note(fields):
        parts = run.world.parts()
        together.append(sum(parts[f"gear_{n}"].p[2] > 0.92 for n in (1, 2, 3)))
        return fields

    run.run(assembly.steps(), note)
    assert_three_seated(run.world.parts())
    assert max(together) == 2


def test_it_takes_up_the_work_with_a_gear_in_hand():
    run, assembly, _ = start()

    def until_lifted():
        for fields in assembly.steps():
            if run.world.parts()["gear_2"].p[2] > 0.93:
                return
            yield fields

    run.run(until_lifted())
    run.run(run.context.hold(1.0, clutch=0))
    run.context = ScriptContext(run.context.session, run.now, lambda _: None)
    again = Assembly(run.context, Gearbox("gearbox"))
    run.run(again.steps())
    assert_three_seated(run.world.parts())
    assert again.tries["gear_2"] == 0


def until(assembly, condition):
    for fields in assembly.steps():
        if condition():
            return
        yield fields


def test_a_gear_that_is_dropped_is_picked_up_again():
    run, assembly, said = start("gearbox_full")
    build(run.world, "gear_2", "gear_3")

    def butterfingers(fields):
        if assembly.tries["gear_1"] == 1 and run.world.parts()["gear_1"].p[2] > 0.93:
            place(run.world, "gear_1", (0.0, -170.0, 0.0))
        return fields

    def is_seated():
        return math.dist(millimetres(run.world.parts(), "gear_1"), (0, -54, 10.3)) < 0.5

    run.run(until(assembly, is_seated), butterfingers)
    assert "gear_1 was dropped; trying again" in said
    assert is_seated()


def test_fingers_that_can_hold_nothing_fail_the_assembly_and_the_part_is_named():
    run, assembly, _ = start()
    build(run.world, "gear_2", "gear_3")
    run.world.model.geom_friction[:, 0] = 0.001

    def stand_up(fields):  # With no friction, whether the gear topples is a matter of rounding.
        if run.world.parts()["gear_1"].z_axis[2] < 0.5:
            place(run.world, "gear_1", (0.0, -170.0, 0.0))
        return fields

    with pytest.raises(ScriptFailure, match="after 5 tries, gear_1 is"):
        run.run(assembly.steps(), stand_up)


def test_a_gear_that_is_left_turned_is_seated_again():
    run, assembly, _ = start()
    build(run.world, "gear_2", "gear_3")
    place(run.world, "gear_1", (0.0, -54.0, 10.5), turned=15)
    run.run(assembly.steps())
    assert_three_seated(run.world.parts())


def test_a_sun_that_lies_tipped_on_the_planets_is_taken_off_and_seated():
    run, assembly, _ = start("gearbox_full")
    build(run.world, "gear_1", "gear_2", "gear_3")
    place(run.world, "sun", (0.0, 0.0, 50.0), tipped=45)
    run.world.step(1.0)
    assert millimetres(run.world.parts(), "sun")[2] > 15
    run.run(assembly.assemble())
    assert_assembled(run.world.parts())


def test_the_challenges_scene_is_assembled_on_its_free_carrier():
    run, assembly, _ = start("roco", seed=1)
    run.run(assembly.assemble())
    assert_assembled(run.world.parts())


def test_a_finished_gearbox_is_cranked_and_the_ring_turns_at_minus_a_third():
    run, assembly, _ = start("gearbox_full")
    build(run.world, "gear_1", "gear_2", "gear_3", "sun", "ring", "reducer")
    run.world.step(0.3)
    run.run(assembly.steps())
    sun, ring = (yaw(run.world.parts(), name) for name in ("sun", "ring"))
    assert abs(sun) > 120
    assert ring == pytest.approx(-sun / 3, abs=2)
    assert assembly.ratio == pytest.approx(-1 / 3, rel=0.02)
