"""The trainer's arithmetic, on episodes that are written out here."""

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aim_teleop_ros.episodes.evaluation import TEST_SEEDS
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.senders.policy.features import Features
from aim_teleop_ros.training import examples, fitting, landmarks
from aim_teleop_ros.training.dataset import Dataset, Episode
from aim_teleop_ros.training.frames import NO_ARM, frames_of, idle_arms
from aim_teleop_ros.training.rounds import new_seeds
from aim_teleop_ros.visuomotor import coding, networks
from aim_teleop_ros.visuomotor.rig import Rig
from aim_teleop_ros.visuomotor.tools import Tools, rotation_of, turn_of
from support.lessons import CELL

AXES, DOWN = [1, 0, 0, 0, 1, 0], [1, 0, 0, 0, -1, 0]
FEATURES = Features(cameras=("top",))


def dataset_of(heights, asked_grips=1.0, corrects=False, is_labelled=False):
    """One episode of a tool over a block, with a camera that looks down from 0.5 m."""
    count = len(heights)
    states = np.array([[0.2, 0, z, *DOWN, 1.0] for z in heights], np.float32)
    actions = np.vstack([states[1:], states[-1:]])
    actions[:, 9] = asked_grips
    parts = np.tile(np.float32([[0.2, 0, 0, *AXES], [0.2, -0.1, 0, *AXES]]), (count, 1, 1))
    cameras = np.tile(np.float32([0.2, 0, 0.5, *DOWN]), (count, 1, 1))
    labels = (each[:, : None if is_labelled else 0] for each in (parts, cameras, states))
    episode = Episode(1, {}, states, actions, np.broadcast_to(corrects, count), *labels)
    rig = Rig("arm", {"L": ()}, parts=("block", "bin") * is_labelled)
    return Dataset(FEATURES, CELL, rig, [episode])


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_rotations_agree_with_scipy_and_decoded_outputs_are_the_targets(seed):
    chance = np.random.default_rng(seed)
    turns = chance.uniform(-1.5, 1.5, (2, 3))
    matrices = Rotation.from_rotvec(turns).as_matrix()
    assert rotation_of(turns) == pytest.approx(matrices, abs=1e-6)
    assert turn_of(matrices) == pytest.approx(turns, abs=1e-6)
    now = Tools(chance.random((2, 3)), matrices, chance.random(2), chance.random(3))
    spins = Rotation.from_rotvec(chance.normal(0, 0.3, (10, 3))).as_matrix().reshape(5, 2, 3, 3)
    moved = now.position + chance.normal(0, 0.05, (5, 2, 3))
    ahead = Tools(
        moved, spins @ matrices, chance.random((5, 2)), now.torso + chance.normal(0, 0.1, (5, 3))
    )
    decoded = coding.targets_of(now, coding.outputs_of(now.at(None), ahead.at(None))[0])
    assert decoded.rows()[coding.KNOTS - 1] == pytest.approx(ahead.rows(), abs=1e-4)


def test_numpy_finds_the_keypoints_that_jax_finds():
    chance = np.random.default_rng(0)
    weights = fitting.initial_weights(networks.detector_shapes(3), chance)
    weights["out"] *= 20
    patches = networks.patches_of(chance.integers(0, 255, (2, 120, 160, 3), np.uint8))
    ours = networks.tally(networks.vote(weights, patches))
    theirs = networks.tally(networks.vote(weights, patches, jnp, fitting.convolve), jnp)
    assert (
        ours == pytest.approx(np.asarray(theirs), rel=2e-3, abs=0.05) and np.ptp(ours[..., 0]) > 5
    )


def test_training_finds_a_known_line(tmp_path):
    def batch(chance):
        x = chance.normal(size=(32, 2)).astype("f")
        return x, x @ np.float32([[2.0], [-1.0]])

    def loss(weights, x, y):
        return jnp.abs(x @ weights["w"] - y).mean()

    fit = fitting.Fit("line", {"w": np.zeros((2, 1), "f")}, loss, batch, 300, 0.05)
    (weights,) = fitting.run_fits([fit], 0, tmp_path, lambda *_: None)
    assert weights["w"].ravel() == pytest.approx([2, -1], abs=0.02)


def test_a_pause_is_left_out_and_a_grips_ramp_becomes_its_end():
    heights = [0.1, 0.09, 0.08, *[0.07] * 20, 0.08, 0.09, 0.1]
    frames = frames_of(dataset_of(heights), FEATURES)
    assert frames.states.position[:, 0, 2] == pytest.approx(
        [0.1, 0.09, 0.08, 0.07, 0.08, 0.09, 0.1]
    )
    grips = [1, 1, 0.9, 0.8, 0.7, 0.7, 0.695, 0.69, 0.8, 0.9]
    frames = frames_of(dataset_of(np.linspace(0.1, 0.2, 10), grips), FEATURES)
    assert frames.actions.grip[:, 0] == pytest.approx(
        [1, 1, 0.7, 0.7, 0.7, 0.7, 0.695, 0.69, 0.9, 0.9]
    )
    with pytest.raises(TeleopError, match="no arm moves"):
        idle_arms(dataset_of([0.1] * 9))


def test_only_a_take_over_is_imitated_and_not_beyond_its_end():
    corrects = np.repeat([False, True, False], 10)
    frames = frames_of(dataset_of(np.arange(30) / 100, corrects=corrects), FEATURES)
    drawing = examples.Examples(frames, np.arange(30), np.zeros((30, 1, 2, 3), "f"), [2], None)
    heights = drawing.draw(200, np.random.default_rng(0))[0][:, 2]
    assert {*(100 * heights).round()} == set(range(10, 20))
    assert examples.targets(frames, np.array([15]), coding.KNOTS).position[
        0, :, 0, 2
    ] == pytest.approx([0.16, 0.18, 0.2, 0.2, 0.2])


def test_a_displaced_tool_is_led_back_to_where_the_picture_shows_the_part_before_it_goes_on():
    frames = frames_of(dataset_of(np.linspace(0.06, 0.0, 50), is_labelled=True), FEATURES)
    view = landmarks.View(np.float32([200, 200]), np.float32([80, 60]), NO_ARM)
    marks = landmarks.choose(frames, CELL.load()[1].parts, [view])
    drawing = examples.Examples(
        frames, np.arange(50), np.zeros((50, 1, 11, 3), "f"), [3, 4, 4], marks
    )
    now, ahead, pixels = drawing.displaced(np.full(500, 30), marks, np.random.default_rng(0))
    seen = (pixels[:, 0, 3] - pixels[:, 0, 0]) * (0.0025, -0.0025)  # m, from the tool to the block
    moves = ahead.position[:, :, 0] - now.position
    assert np.abs(moves[:, -1, :2] - seen).mean() < 0.15 * np.abs(seen).mean()
    aside = np.linalg.norm(seen, axis=1)
    assert (
        np.median(moves[aside < 0.001, 1, 2])
        < -0.003
        < -0.0005
        < np.median(moves[aside > 0.02, 1, 2])
    )


@given(st.lists(st.integers(1, 1_000_050), max_size=5), st.integers(1, 600_000))
def test_a_rounds_seeds_are_neither_used_nor_for_tests(firsts, count):
    used = [(first, first + 40) for first in firsts]
    seeds = new_seeds(used, count)
    assert len(seeds) == count and seeds[0] >= 1
    assert all(seeds[-1] < a or seeds[0] > b for a, b in [*used, (TEST_SEEDS[0], TEST_SEEDS[-1])])
