"""The script that runs in Isaac Sim, against a stand-in for Kit; and the Isaac Lab example."""

import json
import math
import sys
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import mujoco
import pytest

from aim_teleop_ros.sim.isaac import script, stage
from support import lab
from support.isolation import free_port
from support.makers import Reference
from support.outside import RawSender
from support.waiting import wait_for

STEP = 1 / 60  # s of simulated time in each update, however long that takes
CHALLENGES_START = {
    "left": (-20, 100.6, -24, 17.8, 38.7, 20.1),
    "right": (-20, 100.8, -22, -40, -67.6, 18.1),
}


class Kit:
    """The app, its timeline, its extensions and the wall clock. `frames` are their costs in seconds."""

    def __init__(self, frames, broken):
        self.frames, self._broken = list(frames), broken
        self.wall = self.simulated = 0.0
        self.playing, self.updates, self.shown = False, 0, []
        self.enabled = []

    def update(self):
        self.updates += 1
        if self.playing:
            self.wall += self.frames.pop(0)
            self.simulated += STEP
            self.shown.append(self.wall)

    def sleep(self, seconds):
        assert seconds >= 0
        self.wall += seconds

    def is_extension_enabled(self, name):
        return name != self._broken or not self.updates  # It turns itself off at the next update.


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(
        frames=(), major=5, broken="", distro="jazzy", time_at=lambda simulated: simulated, stop=-1
    ):
        kit, root = Kit(frames, broken), MagicMock()
        for name in (
            *("omni", "omni.graph", "omni.graph.core", "omni.kit", "omni.kit.app", "omni.timeline"),
            *("omni.usd", "usdrt", "usdrt.Sdf", "isaacsim", "isaacsim.core.version", "stage"),
        ):
            module = root
            for part in name.split("."):
                module = getattr(module, part)
            monkeypatch.setitem(sys.modules, name, module)
        root.stage.PlanError = stage.PlanError
        root.isaacsim.core.version.get_version.return_value = (f"{major}.0.0", "", str(major))
        app, timeline = root.isaacsim.SimulationApp(), root.omni.timeline.get_timeline_interface()
        app.update, app.is_running = kit.update, lambda: bool(kit.frames)
        timeline.play = lambda: setattr(kit, "playing", True)
        timeline.get_current_time = lambda: time_at(kit.simulated)
        timeline.is_stopped = lambda: len(kit.shown) == stop
        extensions = root.omni.kit.app.get_app().get_extension_manager()
        extensions.is_extension_enabled = kit.is_extension_enabled
        extensions.set_extension_enabled_immediate = lambda name, _: kit.enabled.append(name)
        plan = {"usd": "cell.usd", "parts": [], "serves_reset": True, "graphs": {major: {}}}
        (tmp_path / "plan.json").write_text(json.dumps(plan))
        clock = SimpleNamespace(monotonic=lambda: kit.wall, sleep=kit.sleep)
        monkeypatch.setattr(script, "time", clock, raising=False)
        monkeypatch.setattr(script, "HERE", tmp_path)
        monkeypatch.setattr(script.os, "_exit", sys.exit)
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.setenv("ISAAC_PATH", "/opt/isaac")
        monkeypatch.setenv("ROS_DISTRO", distro)
        assert script.main() == 0
        return kit

    return run


def test_a_fast_gpu_is_held_to_real_time(run):
    kit = run([0.002] * 120)
    assert (kit.simulated, kit.wall) == pytest.approx((2.0, 2.0))


def test_a_slow_gpu_is_not_slowed_further(run):
    assert run([0.06] * 50).wall == pytest.approx(3.0)


def test_a_stall_is_not_made_up_in_a_rush(run):
    kit = run([1.0] + [0.002] * 60)
    assert kit.wall - kit.shown[0] == pytest.approx(1.0)


def test_it_serves_a_reset_and_stays_stopped_until_the_nodes_have_fallen_silent(run):
    kit = run([0.002] * 60, stop=30)
    assert "isaacsim.ros2.sim_control" in kit.enabled
    assert kit.shown[30] - kit.shown[29] > 0.25  # They pause 0.1 s after the joint states do.


@pytest.mark.parametrize("jump", [-500.0, 500.0])
def test_a_timeline_that_is_rewound_or_dragged_on_does_not_freeze_the_window(run, jump):
    kit = run([0.002] * 120, time_at=lambda simulated: simulated + jump * (simulated > 1.0))
    assert kit.wall == pytest.approx(2.0, abs=0.1)


@pytest.mark.parametrize(
    ("major", "extension"), [(5, "isaacsim.ros2.bridge"), (6, "isaacsim.ros2.core")]
)
def test_a_bridge_that_did_not_load_ends_the_script_with_the_cure(run, major, extension, capsys):
    with pytest.raises(SystemExit, match="1"):
        run(major=major, broken=extension)
    (line,) = capsys.readouterr().err.splitlines()
    assert "bridge did not load" in line and "ROS_DISTRO=jazzy" in line
    assert f"/opt/isaac/exts/{extension}/jazzy/lib on LD_LIBRARY_PATH" in line


def test_a_bridge_that_chose_humble_is_reported(run, capsys):
    run(distro="humble")
    assert "the bridge runs ROS 2 humble" in capsys.readouterr().out


@pytest.mark.parametrize(("major", "gym"), [(2, True), (3, False)])
def test_the_example_follows_the_challenges_free_carrier_in_either_isaac_lab(major, gym):
    scene, port = lab.Lab(major, gym=gym), free_port()
    scene.world.data.joint("part:planetary_carrier").qpos = (0.7, 0, 0.92, 0.8, 0, 0, 0.6)
    loop = lab.start_example(scene, port=port, state_port=port)
    with RawSender(port) as sender:
        try:
            wait_for(lambda: not loop.is_alive() or scene.world.time > 0.5)
            world = wait_for(lambda: sender.ask(frame="planetary_carrier").get("world"))
        finally:
            scene.running = False
            loop.join()
    # It was dropped from 0.92 m, as in the challenge, and turned by 73.7 degrees.
    assert world["p"] == pytest.approx([-0.7 * 0.28, 0.7 * 0.96, -0.9], abs=1e-3)
    assert world["q"] == pytest.approx([0.8, 0, 0, -0.6], abs=1e-3)


@pytest.mark.parametrize(("options", "sags"), [({}, False), ({"drive_lag": 0}, True)])
def test_in_the_challenges_scene_and_pose_the_example_makes_up_for_sag_unless_told(options, sags):
    scene, port = lab.Lab(gym=True), free_port()
    world, scene.pause = scene.world, lambda seconds: time.sleep(seconds / 5)
    for side, degrees in CHALLENGES_START.items():
        for number, angle in enumerate(degrees, 1):
            world.data.joint(f"{side}_arm_joint{number}").qpos = math.radians(angle)
    scene.update(0)
    reference = Reference(world.robot.urdf.text)
    # The torso gives way a little too, but it is not ours to command.
    torso = {name: q for name, q in scene.positions.items() if name.startswith("torso")}
    start = reference.pose("left_gripper_tcp", scene.positions)
    mujoco.mj_forward(world.model, world.data)
    hanging = {
        name: scene.positions[name] - world.data.joint(name).qfrc_bias[0] / 1050
        for name in world.robot.arm_joints
    }
    low = reference.pose("left_gripper_tcp", scene.positions | hanging)
    assert start[2, 3] - low[2, 3] > 0.002
    loop = lab.start_example(scene, port=port, state_port=port, **options)
    wait_for(lambda: not loop.is_alive() or world.time > 2.0)
    scene.running = False
    loop.join()
    end = reference.pose("left_gripper_tcp", scene.positions | torso)
    assert end[2, 3] == pytest.approx((low if sags else start)[2, 3], abs=0.0003)
