"""Cameras, episodes and a policy, beside a launched stack."""

import io
import json
import time

import numpy as np
import pytest
from PIL import Image as Picture
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_srvs.srv import Trigger
from tf2_ros import Buffer, TransformListener

from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.data import read_episode
from aim_teleop_ros.episodes.trimming import SHORTEST
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.ros.launch.learning import with_new_layout
from support.browser import chromium, console_page
from support.episodes import collection_of
from support.headset import paired
from support.isolation import free_port
from support.makers import Reference
from support.operated import operated
from support.policies import creeping, policy_server
from support.pseudo_terminal import PseudoTerminal
from support.waiting import wait_for

SCENE = """
cameras: [{name: side, xyz: [0.7, -0.2, 1.15], rpy: [0, 0, 1.5708], fov: 1.0}]
parts: [{name: puck, cylinder: [0.02, 0.03], xyz: [0.6, -0.1, 0.915], scatter: {x: 0.03, y: 0.03}}]
goals: [{part: puck, at: [0.6, 0.3, 0.915], within: 0.02}]
"""
MARKER = """<link name="marker"><visual><geometry><sphere radius="0.012"/></geometry>
<material name="m"><color rgba="1 0 1 1"/></material></visual></link>
<joint name="marker" type="fixed"><parent link="left_arm_link6"/><child link="marker"/>
<origin xyz="0 0 0.15"/></joint></robot>"""


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    """An R1 with a magenta ball before its left hand, and a policy that lowers that."""
    folder = tmp_path_factory.mktemp("cell")
    (folder / "cell.yaml").write_text(SCENE)
    (folder / "r1.yaml").write_text((CONFIG / "robots/r1.yaml").read_text())
    (folder / "r1.urdf").write_text(
        (CONFIG / "robots/r1.urdf").read_text().replace("</robot>", MARKER)
    )
    (folder / "policy.yaml").write_text("sizes: {side: [160, 120]}")
    seen = []

    def lowers(observation):
        seen.append(observation)
        step = -0.01 * (observation["observation.state"][2] > 1.1)
        return creeping(2, step, keypoints={"side": [(0.25, 0.75, 1.0)]})(observation)

    cell = {
        "robot": folder / "r1.yaml",
        "scene": folder / "cell.yaml",
        "episodes": folder / "demos",
        "policy_features": folder / "policy.yaml",
        "headset": "true",
        "headset_port": free_port(),
    }
    with (
        policy_server(lowers, action="poses", cameras=["side"]) as url,
        operated(**cell, task="lower it", console="true", console_script=url) as robot,
    ):
        robot.folder, robot.url, robot.seen = folder, url, seen
        robot.headset_port = cell["headset_port"]
        robot.process.wait_for_output("episodes so far")
        robot.process.wait_for_output("drawing side")
        yield robot


def marker_in(picture):
    red, green, blue = np.moveaxis(np.asarray(picture, float), 2, 0)
    return np.argwhere((red > 2 * green + 40) & (blue > 2 * green + 40)).mean(axis=0)[::-1]


def projected(point, fov=1.0):
    """In the scene's camera, which looks along y."""
    x, y, z = np.subtract(point, (0.7, -0.2, 1.15))
    return np.array([159.5, 119.5]) + 160 / np.tan(fov / 2) * np.array([x, -z]) / y


def test_the_topics_are_standard_and_their_lens_and_frame_place_what_is_seen(robot):
    probe, frames = robot.probe, Buffer()
    first, listener = len(list(probe.subscriptions)), TransformListener(frames, robot.probe)
    kinds = {"image_raw": Image, "image_raw/compressed": CompressedImage, "camera_info": CameraInfo}
    heard = [probe.collect(kind, f"/cameras/side/{name}", 1) for name, kind in kinds.items()]
    wait_for(lambda: all(heard) and frames.can_transform("side_optical_frame", "marker", Time()))
    probe.drop(*list(probe.subscriptions)[first:])
    (image, *_), (jpeg, *_), (info, *_) = heard
    assert (image.encoding, image.header.frame_id, listener.node) == (
        "rgb8",
        "side_optical_frame",
        probe,
    )
    at = frames.lookup_transform("side_optical_frame", "marker", Time()).transform.translation
    wanted = (info.k.reshape(3, 3) @ [at.x, at.y, at.z] / at.z)[:2]
    assert marker_in(np.reshape(image.data, (240, 320, 3))) == pytest.approx(wanted, abs=0.7)
    assert marker_in(Picture.open(io.BytesIO(jpeg.data))) == pytest.approx(wanted, abs=0.7)


def test_a_terminal_keeps_a_policys_run_with_a_takeover_and_its_pictures_match_its_states(robot):
    before = robot.tool()
    with PseudoTerminal(
        "aim-teleop", "send", "policy", robot.url, "--port", robot.port
    ) as terminal:
        terminal.shows("0 kept, 0 good. R starts")
        terminal.type("r")
        terminal.shows("Recording episode 1")
        terminal.type("t")
        wait_for(lambda: robot.moved(before)[2] < -120, what=lambda: terminal.screen)
        terminal.type(" ")
        terminal.shows("HOLDING")
        terminal.type(" ")
        terminal.shows("DRIVING")
        robot.rest()
        lowest = robot.tool()
        wait_for(lambda: terminal.type("e") or time.sleep(0.03) or robot.moved(lowest)[2] > 40)
        robot.rest()
        terminal.type("g")
        terminal.shows("Kept episode_0001, but exports will leave it out")
    robot.arrives(before, [0] * 6)
    assert robot.seen[0]["observation.images.side"].shape == (240, 320, 3)

    collection = Collection(robot.folder / "demos")
    model, scene = collection.cell.load()
    take, reference = (
        read_episode(collection.episodes()[0], model, scene),
        Reference(model.urdf.text),
    )
    assert (take.notes.task, take.notes.seed, take.notes.parts["puck"][1]) == (
        "lower it",
        0,
        pytest.approx(-0.1, abs=1e-4),
    )
    places = np.array(
        [reference.pose("marker", take.measured_at(n))[:3, 3] for n in range(len(take))]
    )
    heights, marked = places[:, 2], np.array(take.interventions())
    # Where control stalls, the drives run on by their lead, of up to 2 cm, and come back.
    lifted = (np.gradient(heights) > 0.002) & (heights > heights.min() + 0.025)
    lifted[: heights.argmin()] = False
    assert lifted.any() and marked[lifted].all() and not marked[heights > heights[0] - 0.05].any()
    wanted = np.array([projected(each) for each in places])
    found = np.array([marker_in(picture) for _, picture in take.pictures()])
    # In pixels, a frame's motion; a machine that stalls may leave `late_images` with none of their own.
    step = np.abs(np.diff(wanted, axis=0)).max()
    assert step > 2 and (np.abs(found - wanted).max(axis=1) > step + 0.7).sum() <= take.late_images
    fast = np.abs(np.gradient(wanted[:, 1])) > step / 3
    assert np.median(np.abs(found - wanted)[fast, 1] / np.abs(np.gradient(wanted[:, 1]))[fast]) < 1


def test_the_console_shows_the_camera_runs_the_policy_and_discards_and_undoes(robot):
    shows_marker = """() => {
      const pen = document.querySelector("#cameras canvas").getContext("2d");
      const { data } = pen.getImageData(0, 0, 320, 240);
      return data.some((red, n) => n % 4 === 0 && Math.min(red, data[n + 2]) > 2 * data[n + 1] + 40);
    }"""
    shows_keypoint = """() => {
      const pen = document.querySelector("#cameras canvas").getContext("2d");
      return String(pen.getImageData(80, 180, 1, 1).data) === "0,229,255,255";
    }"""
    before, kept = robot.tool(), len(Collection(robot.folder / "demos").episodes())
    with chromium() as browser, console_page(browser, robot.console_port, (1000, 500)) as page:
        wait_for(lambda: page.evaluate(shows_marker))
        tile = page.locator("#cameras button").first
        name = tile.inner_text()
        assert name.replace(" ", "_") in tile.get_attribute("id")
        tile.click()
        page.locator("#enlarged", has_text=name).wait_for()
        assert page.locator("#enlarged").bounding_box()["width"] > 250
        page.click("#enlarged")
        page.click("#start")
        page.locator("#kept", has_text=f"Recording episode {kept + 1}").wait_for()
        page.dispatch_event("#discard", "click", {"detail": 2})  # as a double click's second
        page.click("#script")
        wait_for(lambda: robot.moved(before)[2] < -20)
        page.get_by_text("To take over, press Script").wait_for()
        wait_for(lambda: page.evaluate(shows_keypoint))
        page.click("#discard")
        page.get_by_text("To hand the arms back").wait_for()
        wait_for(lambda: not page.evaluate(shows_keypoint))
        page.click("#undo")
        page.locator("#kept", has_text=f"{kept + 1} kept").wait_for()
        assert page.errors == []
    assert robot.seen[-1]["prompt"] == "lower it"
    assert robot.seen[-1]["observation.images.side"].shape == (120, 160, 3)
    notes = json.loads(
        (Collection(robot.folder / "demos").episodes()[-1] / "episode.json").read_text()
    )
    assert notes["seed"] == kept and notes["turns"][0]["driver"] in ("policy", "script")


def test_the_headsets_stick_starts_discards_undoes_and_keeps(robot):
    kept = len(Collection(robot.folder / "demos").episodes())
    with chromium() as browser, paired(browser, robot.process, robot.headset_port) as headset:
        headset.enter()
        for stick, words in [
            ("0, -1", f"Recording episode {kept + 1}"),
            ("-1, 0", "Discarded; that can be undone"),
            ("0, 1", f"{kept + 1} kept"),
            ("0, -1", f"Recording episode {kept + 2}"),
            ("1, 0", f"{kept + 2} kept"),
        ]:
            for place in (stick, "0, 0"):
                headset.do(f"device.controllers.right.updateAxes('thumbstick', {place})")
            headset.shows(words)
            time.sleep(SHORTEST if words.startswith("Recording") else 0)
        assert headset.page.errors == []
    assert len(Collection(robot.folder / "demos").episodes()) == kept + 2


def test_a_start_straight_after_a_discard_waits_for_the_fresh_scene(robot):
    for action in ("start", "discard", "start", "discard"):
        answer = robot.probe.call(Trigger, f"/episodes/{action}")
        assert answer.success, answer.message


def test_services_keep_one_during_a_stop_and_then_reset_nothing(robot):
    def call(service):
        return robot.probe.call(Trigger, service)

    robot.reaches("idle", "released", "timed_out")
    wait_for(lambda: call("/episodes/start").success)
    assert not call("/episodes/start").success and call("/teleop/estop").success
    robot.rest()
    robot.rest()
    assert (
        "as the robot is stopped"
        in wait_for(lambda: (r := call("/episodes/keep")).success and r).message
    )
    assert not call("/episodes/discard").success


@pytest.mark.parametrize(
    ("given", "seed"), [({}, "5"), ({"seed": "0"}, "0"), ({"episodes": "none"}, None)]
)
def test_a_collection_that_is_continued_starts_on_a_layout_that_it_lacks(tmp_path, given, seed):
    folder = collection_of(tmp_path, ("on seed 4", {"cameras": ()}))
    assert with_new_layout({"episodes": str(folder), **given}).get("seed") == seed
