"""What drawn pictures show, and that drawing only what has moved changes nothing."""

from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.cameras import cameras_of
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.look import Look, draw_look
from aim_teleop_ros.sim.mujoco.rendering import Renderer


def studio(robot, scene):
    scene = load_scene(scene, robot := load_robot(robot))
    cameras = cameras_of(robot, scene)
    return robot, scene, [each.name for each in cameras], Renderer(robot, scene, cameras)


def differing(first, second):
    return (np.abs(first.astype(int) - second).max(axis=2) > 3).mean()


@pytest.mark.parametrize("cell", [("r1", "drawer"), ("so101", "block_in_bin")])
def test_a_picture_is_the_same_whatever_was_drawn_before_and_has_no_void(cell):
    (robot, scene, names, renderer), fresh, chance = studio(*cell), studio(*cell)[3], Random(1)
    joints, parts, look = dict(robot.home), layout(scene, 1), draw_look(scene, names, chance)
    renderer.set_look(look)
    for _ in range(25):
        joints[chance.choice(robot.arm_joints)] += chance.choice([0, 0.01, -0.6, 0.6])
        parts |= {"block": shifted(parts["block"], (0, chance.choice([0, 0.002, 0.2, -0.2]), 0))}
        fresh.set_look(look)
        for each in (renderer, fresh):
            each.place(joints, parts)
        for name in names:
            assert differing(picture := renderer.picture(name), fresh.picture(name)) < 0.001
            assert (picture.max(axis=2) == 0).mean() < 0.001


@pytest.mark.parametrize("field", Look.__struct_fields__)
def test_each_part_of_a_look_shows_in_the_pictures(field):
    _, scene, names, renderer = studio("r1", "drawer")
    plain, drawn = renderer.picture("head"), draw_look(scene, names, Random(2))
    renderer.set_look(replace(Look(), **{field: getattr(drawn, field)}))
    assert differing(plain, renderer.picture("head")) > 0.003
    renderer.set_look(Look())
    assert differing(plain, renderer.picture("head")) == 0
