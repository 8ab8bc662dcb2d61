"""The figures by which episodes are flagged."""

import math

import mujoco
import numpy as np
import pytest

from aim_teleop_ros.episodes import simulated
from aim_teleop_ros.episodes.collection import Cell, Collection, OpenCollection
from aim_teleop_ros.episodes.data import read_edited
from aim_teleop_ros.episodes.quality import figures_of, is_unusual
from aim_teleop_ros.episodes.recording import Recording
from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from support.episodes import ASKED_SPEED, record, recording_in

PRESS = """
waypoints:
  - {xyz: [0.2, 0, 0.065], rpy_deg: [180, 0, 180], grip: 0, tolerance: 0.02}
  - {by: [0, 0, -0.05], mode: free, speed: 0.05, tolerance: 0.05, wait: 1.5}
"""


def figures(folder, **options):
    with recording_in(folder) as recording:
        recording.keep(
            record(recording, cameras=(), **{"planet": lambda _: (-0.4, -0.2, 0.9)} | options)
        )
    collection = Collection(folder)
    return figures_of(read_edited(collection.kept()[0], *collection.load()), collection.load()[0])


def test_the_jerk_of_a_sine_is_its_third_derivative(tmp_path):
    found = figures(tmp_path, seconds=4.0, progress=lambda at: math.sin(math.tau * at))
    assert found.jerk == pytest.approx(ASKED_SPEED * math.tau**3 / math.sqrt(2), rel=0.03)
    assert (found.idle, found.active, found.force) == (0.0, (0, 80), None)


def test_a_long_pause_is_idle_and_a_short_one_is_not(tmp_path):
    def progress(at):
        return np.interp(at, [0, 1, 1.5, 2.5, 4.5, 5.5], [0, 1, 1, 2, 2, 3])

    assert figures(tmp_path, seconds=5.5, progress=progress).idle == pytest.approx(2.0, abs=0.11)


def test_a_slow_creep_and_a_part_that_still_moves_are_not_trimmed_off(tmp_path):
    def planet(at):
        return -0.4, -0.2 + 0.05 * max(at - 3.0, 0.0), 0.9

    def creep(at):  # 0.03 rad/s is under a servo's tick in each frame.
        return 0.15 * min(at, 2.0)

    assert figures(tmp_path, seconds=4.0, progress=creep, planet=planet).active == (0, 80)


def test_a_servos_jitter_is_idle(tmp_path):
    chance = np.random.default_rng(0)
    found = figures(
        tmp_path, seconds=2.0, progress=lambda _: chance.choice([0, 3]) * 0.00153 / ASKED_SPEED
    )
    assert (found.idle, found.active) == (2.0, None)


def test_the_force_is_the_greatest_that_lasts_and_not_a_stalls_spike(tmp_path):
    def forces(at):
        return 40.0 * (0.1 < at < 0.3), 12.0 * (0.5 < at < 0.8)

    assert figures(tmp_path, forces=forces).force == 12.0


def test_the_recorded_force_is_near_the_simulators_own(tmp_path):
    (scene := tmp_path / "scene.yaml").write_text(
        "parts: [{name: slab, fixed: true, box: [0.1, 0.1, 0.04], xyz: [0.2, 0, 0.02]}]"
    )
    (script := tmp_path / "press.yaml").write_text(PRESS)
    run, true = simulated.lock_step(cell := Cell("so101", str(scene)), 0), []
    heard, sample = simulated.listen_to(run), run.after_cycle

    def measure():
        mujoco.mj_rnePostConstraint(run.world.model, run.world.data)
        true.append(np.linalg.norm(run.world.data.body("slab").cfrc_ext[3:]))
        sample()

    run.after_cycle = measure
    run.run(read_waypoints(script)(run.context))
    collection = OpenCollection(tmp_path / "demos", cell)
    simulated.keep(Recording(collection, cell.load()[1], "", {}), heard, 0, "")
    collection.close()
    episode = read_edited(collection.kept()[0], *collection.load())
    assert true[-1] > 10 and episode.forces[-1, 0] == pytest.approx(true[-1], rel=0.25)
    assert episode.forces[:5].max() < 1


@pytest.mark.parametrize(
    ("values", "low", "high"),
    [
        ([10, 10, 10, 10.1, 14], [], []),  # Equal peers do not make a small difference unusual.
        ([10, 10, 10, 10.1, 16, 6], [6], [16]),
        ([5, 8, 10, 12, 16, 18], [], []),  # People vary this much.
        ([math.nan] * 5, [], []),
    ],
)
def test_an_unusual_value_is_far_from_the_median_by_both_the_spread_and_the_factor(
    values, low, high
):
    values = np.array(values, float)
    assert [list(values[each]) for each in is_unusual(values, values, 1.5)] == [low, high]
