"""Episodes beside a launched stack, whose processes are frozen and killed; real cameras; replay."""

import array
import contextlib
import io
import json
import shutil
import time

import av
import numpy as np
import pytest
from PIL import Image as Picture
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import Trigger

from aim_teleop_ros.cli import main
from aim_teleop_ros.episodes.collection import Collection
from support.browser import chromium, console_page
from support.isolation import free_port
from support.operated import operated
from support.processes import Process
from support.pseudo_terminal import PseudoTerminal
from support.waiting import wait_for

SCENE = """
cameras:
  - {name: side, xyz: [0.2, -0.4, 0.15], rpy: [0, 0, 1.57], size: [64, 48]}
parts: [{name: cube, box: [0.02, 0.02, 0.02], xyz: [0.2, 0.15, 0.01], scatter: {x: 0.03}}]
"""


def ask(robot, action):
    return robot.probe.call(Trigger, f"/episodes/{action}")


def start(robot):
    said = []
    wait_for(lambda: said.append(ask(robot, "start")) or said[-1].success, what=lambda: said[-1:])


@contextlib.contextmanager
def frozen(robot, executable):
    process = robot.process.child(executable)
    process.suspend()
    try:
        yield
    finally:
        process.resume()


@pytest.fixture
def cell(tmp_path):
    (tmp_path / "scene.yaml").write_text(SCENE)
    return {"robot": "so101", "scene": tmp_path / "scene.yaml", "episodes": tmp_path / "demos"}


def test_a_frozen_or_dead_process_is_told_on_the_page_the_terminal_and_the_log(cell):
    with (
        operated(**cell, console="true") as robot,
        chromium() as browser,
        console_page(browser, robot.console_port, (1000, 500)) as page,
        PseudoTerminal("aim-teleop", "send", "keyboard", "--port", robot.port) as terminal,
    ):

        def is_told(words):
            page.locator("#alarm").get_by_text(words).wait_for()
            terminal.shows(words)
            robot.process.wait_for_output(words)

        start(robot)
        with frozen(robot, "mujoco_sim"):
            is_told("Episode 1 is damaged")
        assert "leave it out as damaged" in ask(robot, "keep").message
        start(robot)
        with frozen(robot, "episodes"):
            is_told("The recorder is gone or frozen")
        is_told("Episode 2 is damaged")
        ask(robot, "keep")
        start(robot)
        robot.process.child("cameras").kill()
        is_told("Episode 3 is damaged: a gap in the pictures from camera side")
        robot.process.child("episodes").kill()
        is_told("The recorder is gone or frozen, so nothing is being recorded. Episode 3")
        assert "Recording" not in page.inner_text("#kept") and page.errors == []
    collection = Collection(cell["episodes"])
    assert [collection.notes(each).flaws for each in collection.episodes()] == [{"damaged"}] * 2


def publish_cameras(probe):
    """Each has one colour: best-effort raw BGR, a reliable PNG, and a best-effort standard JPEG."""
    raw = Image(width=641, height=481, step=1923, encoding="bgr8")
    raw.data = array.array("B", bytes((0, 0, 200)) * (641 * 481))
    sources = [(raw, "/usb/image", qos_profile_sensor_data, 30)]
    for form, colour, topic, qos, rate in (
        ("PNG", (0, 200, 0), "/zed/compressed", 5, 2),
        ("JPEG", (0, 0, 200), "/cameras/side/image_raw/compressed", qos_profile_sensor_data, 15),
    ):
        Picture.new("RGB", (640, 360), colour).save(file := io.BytesIO(), form)
        message = CompressedImage(format=form.lower(), data=array.array("B", file.getvalue()))
        sources.append((message, topic, qos, rate))
    for message, topic, qos, rate in sources:
        publisher = probe.create_publisher(type(message), topic, qos)
        probe.create_timer(1 / rate, lambda to=publisher, it=message: to.publish(it))


def test_a_robot_that_is_not_ours_to_simulate_has_only_its_real_pictures(cell, tmp_path):
    words = ["-p", "robot:=so101", "-p", f"scene:={cell['scene']}"]
    cameras = "wrist=/usb/image,top=/zed/compressed,side"
    with (
        Process("ros2", "run", "aim_teleop", "mujoco_sim", "--ros-args", *words),
        operated(**cell, sim="none", camera_topics=cameras) as robot,
    ):
        wait_for(lambda: "no pictures from camera" in ask(robot, "start").message)
        publish_cameras(robot.probe)
        start(robot)
        time.sleep(1.5)
        assert ask(robot, "keep").success
    words = ["export", cell["episodes"], "--include", "damaged", "-o", tmp_path / "out"]
    assert main(["episodes", *map(str, words)]) == 0
    assert json.loads((tmp_path / "out/sources.json").read_text())["pictures"] == "real"
    for name, colour, size in (
        ("wrist", (200, 0, 0), (480, 640)),
        ("top", (0, 200, 0), (360, 640)),
        ("side", (0, 0, 200), (360, 640)),
    ):
        path = tmp_path / f"out/videos/observation.images.{name}/chunk-000/file-000.mp4"
        with av.open(str(path)) as video:
            frames = np.array([each.to_ndarray(format="rgb24") for each in video.decode()])
        assert len(frames) > 20 and frames.shape[1:3] == size
        assert np.abs(frames[:, ::16, ::16] - np.array(colour)).max() < 8


def test_a_moved_episode_replays_on_its_own_robot_and_scene_and_a_failed_replay_says_so(
    cell, tmp_path
):
    with (
        operated(**cell, cameras="false", seed=3) as robot,
        PseudoTerminal("aim-teleop", "send", "keyboard", "--port", robot.port) as terminal,
    ):
        terminal.shows("R starts")
        start(robot)
        before = robot.tool()
        terminal.type(" ")
        terminal.shows("DRIVING")
        for key, is_there in (("e", lambda z: z > 50), ("q", lambda z: z < 5)):
            while not is_there(robot.moved(before)[2]):
                terminal.type(key)
                time.sleep(0.03)
            robot.rest()
        terminal.type("g")
        terminal.shows("Kept episode_0001")
    cell["scene"].unlink()
    episode = shutil.move(cell["episodes"], tmp_path / "moved") / "episode_0001"
    ports = [f"{name}:={free_port()}" for name in ("port", "state_port")]
    with Process("aim-teleop", "replay", episode, "console:=false", *ports) as run:
        assert run.wait() == 0 and "the parts end up to 0.0" in run.output
    (slow := tmp_path / "slow.yaml").write_text("/**: {ros__parameters: {speed_scale: 0.01}}")
    with Process(
        "aim-teleop", "replay", episode, "--params-file", slow, *ports, "console:=false"
    ) as run:
        assert run.wait() != 0 and " 0.00 mm" not in run.output
