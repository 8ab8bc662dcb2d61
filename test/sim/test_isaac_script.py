"""The script that runs in Isaac Sim, against a stand-in for Kit; and the Isaac Lab example."""

import json
import socket
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from aim_teleop_ros.sim.isaac import script, stage
from support import lab
from support.isolation import free_port
from support.waiting import wait_for

STEP = 1 / 60  # s of simulated time in each update, however long that takes


class Kit:
    """The app, its timeline, its extensions and the wall clock. `frames` are their costs in seconds."""

    def __init__(self, frames, broken):
        self.frames, self._broken = list(frames), broken
        self.wall = self.simulated = 0.0
        self.playing, self.updates, self.shown = False, 0, []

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
    def run(frames=(), major=5, broken="", distro="jazzy", time_at=lambda simulated: simulated):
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
        extensions = root.omni.kit.app.get_app().get_extension_manager()
        extensions.is_extension_enabled = kit.is_extension_enabled
        plan = {"usd": "cell.usd", "parts": [], "graphs": {major: {}}}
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


@pytest.mark.parametrize("major", [2, 3])
def test_the_example_reads_joints_and_parts_from_either_isaac_lab(major):
    scene, port = lab.Lab(major), free_port()
    loop = lab.start_example(scene, port=port, state_port=port)
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(0.1)

        def seen_from_the_carrier():
            assert loop.is_alive()
            udp.sendto(b'{"type":"ee_state_request","frame":"carrier"}', ("127.0.0.1", port))
            try:
                return json.loads(udp.recv(2000)).get("world")
            except TimeoutError:
                return None

        try:
            world = wait_for(seen_from_the_carrier)
        finally:
            scene.running = False
            loop.join()
    carrier_from_world = scene.world.parts()["carrier"].inverse()
    assert world["p"] == pytest.approx(carrier_from_world.p, abs=1e-5)
    assert world["q"] == pytest.approx(carrier_from_world.wxyz, abs=1e-5)
