"""Everyday tasks with a demonstration each, and measures of their copies that use only the recorded data."""

import tempfile
from pathlib import Path

import numpy as np

from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.collection import OpenCollection
from aim_teleop_ros.episodes.data import read_episode
from aim_teleop_ros.episodes.multiplying.attempts import attempt
from aim_teleop_ros.episodes.multiplying.cutting import cut
from aim_teleop_ros.episodes.recording import Recording
from aim_teleop_ros.episodes.simulated import keep
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.senders.scripting.scripts import read_waypoints

CASES = Path(__file__).parents[1] / "cases/scenes"
TASKS = {  # a scene, and its waypoints
    "drawer": ("drawer", CONFIG / "drawer_waypoints.yaml"),
    "lid": (CASES / "lid.yaml", CASES / "lid_waypoints.yaml"),
    "push": (CASES / "push_wide.yaml", CASES / "push_waypoints.yaml"),
    "handover": ("handover", CONFIG / "handover_waypoints.yaml"),
    "tray": ("tray", CONFIG / "tray_waypoints.yaml"),
    "sort": (CASES / "sort.yaml", CASES / "sort_waypoints.yaml"),
    "gearbox_full": ("gearbox_full", None),
    "one_gear": ("one_gear", None),
}


def demonstration(folder, scene, waypoints):
    return demonstrate(Cell.of("r1", str(scene)), folder, waypoints and read_waypoints(waypoints))


def episodes_of(collection):
    return (read_episode(each, *collection.load()) for each in collection.episodes())


def copies(one, seeds):
    """Multiply in this process, which is quicker for a few seeds. Return the episodes' data."""
    (robot, scene), (shown,) = one.load(), episodes_of(one)
    assert shown.notes.succeeded, shown.notes.reasons
    many = OpenCollection(tempfile.mkdtemp(dir=one.folder.parent), one.cell)
    for seed in seeds:
        made = attempt(one.cell, cut(shown, robot, scene), seed)
        assert not made.why_not, f"seed {seed}: {made.why_not}"
        keep(Recording(many, scene, "", {}), made.heard, seed, "", made.draw)
    many.close()
    return list(episodes_of(many))


def steps(episode, word=""):
    """Return, for each frame, the largest change of the action among joints with `word` in their names."""
    actions = [values for name, values in episode.reference.items() if word in name]
    return np.abs(np.diff(actions)).max(axis=0)


def is_still(episode):
    return steps(episode) < 1e-4


def baton_is_handed_over(episode, robot):
    """Return whether both hands pinch the shipped baton at once, and one does whenever it is in the air."""
    poses = [each["baton"] for each in episode.parts]
    holds = []
    for arm in robot.arms.values():
        finger = arm.gripper.joints[0]
        tools = (robot.urdf.pose_of(arm.tool, episode.measured_at(n)) for n in range(len(episode)))
        in_baton = np.abs(
            [pose.inverse().apply(tool.p) for pose, tool in zip(poses, tools, strict=True)]
        )
        is_around = (in_baton < (0.01, 0.1, 0.025)).all(axis=1)
        # Each finger stops at half the baton's width, short of where it is told to be.
        is_stopped = np.abs(episode.joints[finger] - 0.0125) < 0.002
        holds.append(
            is_around & is_stopped & (episode.reference[finger][:-1] < episode.joints[finger])
        )
    is_in_air = np.array([pose.p[2] for pose in poses]) > 0.9125 + 0.012
    return np.all(holds, axis=0).sum() >= 2 and np.any(holds, axis=0)[is_in_air].all()
