"""A robot of xacro and meshes, launched, and seen in headless Chromium."""

import http.client

from aim_teleop_ros.cli import main
from support.browser import chromium, console_page
from support.meshed import box, dae, write_robot
from support.operated import operated
from support.waiting import wait_for

_COUNT_PIXELS = """(channel) => {
  const copy = new OffscreenCanvas(400, 300).getContext("2d");
  copy.drawImage(document.querySelector("#view canvas"), 0, 0, 400, 300);
  const { data } = copy.getImageData(0, 0, 400, 300);
  let count = 0;
  for (let i = 0; i < data.length; i += 4) {
    count += data[i + channel] > 60 && data[i + channel] > 0.8 * (data[i] + data[i + 1] + data[i + 2]);
  }
  return count;
}"""


def test_meshes_are_drawn_in_their_colours_and_a_missing_one_is_named_once(tmp_path):
    profile, scene = tmp_path / "arm.yaml", tmp_path / "scene.yaml"
    assert main(["profile", str(write_robot(tmp_path)), "-o", str(profile)]) == 0
    (tmp_path / "arm-main/meshes/bone2.stl").unlink()
    (tmp_path / "crate.dae").write_text(dae(box((0.1, 0.1, 0.1)), rgb=(0, 1, 0)))
    scene.write_text("obstacles: [{name: crate, mesh: crate.dae, xyz: [0.2, -0.2, 0.05]}]")
    with operated(robot=profile, scene=scene, console="true") as robot, chromium() as browser:
        robot.process.wait_for_output(f"http://localhost:{robot.console_port}")
        with console_page(browser, robot.console_port, (900, 620)) as page:
            wait_for(lambda: page.evaluate(_COUNT_PIXELS, 0) > 30, what="the red palm")
            wait_for(lambda: page.evaluate(_COUNT_PIXELS, 1) > 30, what="the green crate")
            assert not page.errors
        robot.process.wait_for_output("bone2.stl is not found")
        assert robot.process.output.count("bone2.stl") == 1
        connection = http.client.HTTPConnection("127.0.0.1", robot.console_port)
        connection.request("GET", "/meshes/crate.dae")
        assert connection.getresponse().status == 404
        connection.close()
