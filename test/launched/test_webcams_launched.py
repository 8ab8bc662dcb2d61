"""A launched stack whose scene names webcams and a video file, from the topics to a dataset."""

import json
import time

import av
import numpy as np
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_srvs.srv import Trigger

from aim_teleop_ros.cli import main
from support.browser import chromium, console_page
from support.operated import operated
from support.processes import Process
from support.videos import as_jpeg, plain, plug_in, webcam_environment, without_tables, write_video
from support.waiting import wait_for

RED, GREEN = (200, 0, 0), (0, 200, 0)
SCENE = """
cameras:
  - {name: top, device: clip.mp4, size: [32, 24]}
  - {name: wrist, device: wrist.avi}
"""


def test_an_unplugged_or_hung_webcam_is_reported_once_and_stalls_nothing(tmp_path, probe):
    frame = as_jpeg(plain(GREEN))
    wrist = plug_in(tmp_path / "wrist.webcam", without_tables(frame))
    paths = {"wrist": wrist, "side": plug_in(tmp_path / "hung.webcam", frame)}
    paths["top"] = write_video(tmp_path / "clip.mp4", [plain(RED)] * 3)
    devices = json.dumps([(name, str(path), None) for name, path in paths.items()])
    words = ("ros2", "run", "aim_teleop", "cameras", "--ros-args", "-p", f"devices:='{devices}'")
    with Process(*words, env=webcam_environment(tmp_path)) as node:
        pictures = probe.collect(CompressedImage, "/cameras/wrist/image_raw/compressed")
        lenses = probe.collect(CameraInfo, "/cameras/wrist/camera_info")
        others = probe.collect(Image, "/cameras/top/image_raw")
        wait_for(lambda: pictures and lenses and others, what=lambda: node.output)
        assert bytes(pictures[0].data) == frame and (lenses[0].width, lenses[0].k[0]) == (64, 0)
        assert np.abs(np.reshape(others[0].data, (48, 64, 3)) - np.array(RED)).max() < 8
        stamp = pictures[-1].header.stamp
        assert 0.04 <= time.time() - stamp.sec - stamp.nanosec / 1e9 < 10
        node.wait_for_output(f"camera wrist: reading {wrist}")
        wrist.unlink()
        node.wait_for_output(f"camera wrist: {wrist} is not found")
        node.wait_for_output("hung.webcam gives no whole pictures")
        others.clear()
        wait_for(lambda: len(others) > 30)
        pictures.clear()
        plug_in(wrist, frame)
        wait_for(lambda: pictures and node.output.count("camera wrist: reading") == 2)
        assert node.output.count("[ERROR]") == 2
        node.interrupt()
        assert node.wait(5) == 0


def test_a_scenes_devices_reach_the_console_and_a_dataset_as_real_pictures(tmp_path):
    (scene := tmp_path / "scene.yaml").write_text(SCENE)
    video = write_video(tmp_path / "clip.mp4", [plain(RED)] * 9)
    write_video(tmp_path / "wrist.avi", [plain(GREEN)] * 9, "mjpeg")
    cell = {"robot": "so101", "scene": scene, "episodes": tmp_path / "demos"}
    with (
        Process(
            "ros2",
            "run",
            "aim_teleop",
            "mujoco_sim",
            "--ros-args",
            "-p",
            "robot:=so101",
            "-p",
            f"scene:={scene}",
        ),
        operated(**cell, sim="none", console="true") as robot,
    ):
        wait_for(lambda: robot.probe.call(Trigger, "/episodes/start").success)
        time.sleep(1.5)
        assert robot.probe.call(Trigger, "/episodes/keep").success
        with chromium() as browser, console_page(browser, robot.console_port, (1000, 500)) as page:
            widths = "() => [...document.querySelectorAll('#cameras canvas')].map(it => it.width)"
            wait_for(lambda: page.evaluate(widths) == [32, 64], what=lambda: page.evaluate(widths))
    video.unlink()
    words = ["export", cell["episodes"], "--include", "damaged", "-o", tmp_path / "out"]
    assert main(["episodes", *map(str, words)]) == 0
    assert json.loads((tmp_path / "out/sources.json").read_text())["pictures"] == "real"
    for name, colour, size in (("top", RED, (24, 32)), ("wrist", GREEN, (48, 64))):
        path = tmp_path / f"out/videos/observation.images.{name}/chunk-000/file-000.mp4"
        with av.open(str(path)) as file:
            frames = np.array([each.to_ndarray(format="rgb24") for each in file.decode()])
        assert len(frames) > 20 and frames.shape[1:3] == size
        assert np.abs(frames - np.array(colour)).max() < 10
