"""The launched console, in headless Chromium."""

import http.client
import json
import math
import re
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import psutil
import pytest
import yaml
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from aim_teleop.srv import ResetScene
from aim_teleop_ros.ros.launch.processes import is_installed
from aim_teleop_ros.ros.launch.viewers import layout_for
from aim_teleop_ros.senders.connection import Connection
from support.browser import chromium, console_page
from support.isolation import free_port
from support.operated import operated
from support.processes import launch
from support.waiting import wait_for

STILL = pytest.approx([0] * 6, abs=0.1)
SIZE = (900, 620)  # Chromium draws in software here.
KEY = "5a" * 32
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


class TestBesideTeleop:
    """One launch for all of these: signed, in a namespace, and with a twin."""

    @pytest.fixture(scope="class")
    @staticmethod
    def robot(tmp_path_factory):
        folder = tmp_path_factory.mktemp("console")
        (folder / "key").write_text(KEY)
        (folder / "way.yaml").write_text(
            """waypoints:
            - {frame: carrier, xyz: [0.0468, 0.035, 0.09], rpy_deg: [180, 0, -57], speed: 0.3}
            - {mode: insert, wait: 3600}"""
        )
        with operated(
            console="true",
            namespace="cell",
            twin="synthetic",
            key_file=folder / "key",
            console_script=folder / "way.yaml",
        ) as robot:
            robot.key_file = folder / "key"
            robot.process.wait_for_output(f"http://localhost:{robot.console_port}")
            yield robot

    @pytest.fixture
    def page(self, browser, robot):
        with console_page(browser, robot.console_port, SIZE) as page:
            expect(page.locator("#title")).to_have_text("Ready")
            robot.rest()
            yield page
            assert not page.errors
            assert all(f"//localhost:{robot.console_port}/" in url for url in page.requests_made)

    def test_it_subscribes_only_while_a_page_is_open_and_takes_nothing_unasked(self, robot):
        def listeners():
            found = robot.probe.get_subscriptions_info_by_topic("/cell/teleop/status")
            return [each for each in found if each.node_name == "_console_polled"]

        assert not listeners()
        address = f"localhost:{robot.console_port}"
        with connect(f"ws://{address}/live", origin=f"http://{address}", proxy=None) as live:
            seen = {}
            while not ({"gear_1", "twin:gripper_link"} <= seen.get("poses", {}).keys()):
                seen |= json.loads(live.recv(30))
            wait_for(listeners)
            assert seen["poses"]["gear_1"][:3] == pytest.approx([0.58, -0.25, 0.9], abs=1e-3)
            link = seen["poses"]["left_arm_link6"][:3]
            assert math.dist(link, robot.tool()[:3, 3]) == pytest.approx(0.09, abs=1e-3)
            assert robot.status.state == "idle"
        wait_for(lambda: not listeners())

    def test_keys_move_the_tool_only_while_space_is_held(self, robot, page):
        start = robot.tool()
        page.keyboard.press("w")

        def holds_the_clutch():
            """False if the page was held up, for which the console releases by itself."""
            page.keyboard.up("Space")
            page.keyboard.down("Space")
            robot.rest()
            robot.rest()
            return page.locator("#title").inner_text() == "Following you"

        wait_for(holds_the_clutch)
        assert robot.moved(start) == STILL
        for key, expected in [
            ("s", [-5, 0, 0, 0, 0, 0]),
            ("A", [-5, 5, 0, 0, 0, 0]),  # as with Caps Lock on
            ("l", [-5, 5, 0, 0, 0, -2]),
            ("Shift+E", [-5, 5, 1, 0, 0, -2]),
        ]:
            tap(page, key)
            robot.arrives(start, expected, within=0.3)
        robot.rest()
        before = robot.tool()
        page.keyboard.down("q")
        wait_for(lambda: robot.moved(before)[2] < -100)
        page.keyboard.up("q")
        robot.rest()
        assert np.hypot(*robot.moved(before)[:2]) < 1.0
        expect(page.locator("#owner")).to_have_text("this console")
        expect(page.locator("#figures")).to_contain_text(" Hz")
        page.keyboard.press("h")
        robot.arrives(start, [0] * 6)
        page.keyboard.up("Space")
        robot.reaches("released", "timed_out")

    def test_dragging_a_handle_moves_the_tool_along_that_axis_and_a_button_takes_it_home(
        self, robot, page
    ):
        for handle, amount, expected in [
            ("z", -0.1, [0, 0, -100, 0, 0, 0]),
            ("y", -0.04, [0, -40, 0, 0, 0, 0]),
            ("x", -0.03, [-30, 0, 0, 0, 0, 0]),
            ("rx", 0.2, [0, 0, 0, math.degrees(0.2), 0, 0]),
        ]:
            robot.rest()
            before = robot.tool()
            wait_for(lambda: page.evaluate("handleAt('z')"))
            grab, drop = (page.evaluate(f"handleAt('{handle}', {each})") for each in (0, amount))
            page.mouse.move(*grab)
            page.mouse.down()
            page.mouse.move(*drop, steps=3)
            robot.arrives(before, expected, within=0.6)
            page.mouse.up()
            robot.reaches("released", "timed_out")
            expect(page.locator("#title")).to_have_text("Ready")

        def holds_both_home():
            """False if the page was held up, for which the console releases by itself."""
            page.get_by_text("Both arms home").hover()
            page.mouse.down()
            robot.reaches("tracking")
            expect(page.locator("#notice")).to_contain_text(re.compile("left arm|Released"))
            notice = page.inner_text("#notice")
            page.mouse.up()
            return "The left arm has arrived" in notice

        wait_for(holds_both_home, 60.0)
        robot.arrives(robot.home(), [0] * 6)

    def test_a_fresh_scene_takes_away_the_button_that_would_finish_a_drag(self, robot, page):
        wait_for(lambda: page.evaluate("handleAt('z')"))
        grab, drop = (page.evaluate(f"handleAt('z', {each})") for each in (0, -0.2))
        # The pointer is let go in the task that moves it, so the tool has no time to get there.
        page.evaluate(
            """() => addEventListener("pointermove", ({ pointerId, buttons }) => buttons &&
              document.getElementById("view").dispatchEvent(new PointerEvent("pointerup", { pointerId })))"""
        )
        page.mouse.move(*grab)
        page.mouse.down()
        page.mouse.move(*drop)
        page.mouse.up()
        expect(page.locator("#go-on")).to_contain_text("mm down")
        robot.probe.call(ResetScene, "/cell/sim/reset_scene")
        expect(page.locator("#go-on")).to_be_hidden(timeout=10_000)
        robot.reaches("robot_stale")
        robot.reaches("released", "timed_out")

    def test_losing_the_focus_or_closing_the_tab_releases_the_clutch(self, robot, page):
        def released_by_blur():
            """False if the page was held up first, for which the console releases by itself."""
            page.keyboard.down("Space")
            robot.reaches("tracking")
            page.evaluate("dispatchEvent(new Event('blur'))")
            robot.reaches("released", "timed_out")
            page.keyboard.up("Space")
            return "lost the focus" in page.locator("#notice").inner_text()

        wait_for(released_by_blur)
        page.keyboard.down("Space")
        robot.reaches("tracking")
        page.close()
        robot.reaches("released", "timed_out")

    def test_the_script_locks_to_a_pin_and_the_stop_button_ends_it(self, robot, page):
        card = page.locator("#twin").bounding_box()
        assert card["y"] + card["height"] <= SIZE[1]
        page.click("#script")
        expect(page.locator("#arm-L .lock")).to_contain_text("Locked to pin_3, 0.")
        page.click("#stop")
        robot.reaches("estopped")
        page.click("#clear")
        page.get_by_text("Keep it").click()
        robot.rest()
        assert robot.status.state == "estopped"
        page.click("#clear")
        page.click("#confirm-clear")
        robot.reaches("released", "timed_out")
        expect(page.locator("#script")).to_have_attribute("aria-pressed", "false")

    def test_a_senders_text_is_shown_as_text(self, robot, page):
        markup = "<img src=x><b>hi</b>"
        with Connection("127.0.0.1", robot.port, key_file=robot.key_file) as sender:
            sender.wait_until_ready(print)

            def shown():
                sender.poll(now := time.monotonic())
                sender.send({"clutch": 0, "session_id": markup}, now)
                sender.send({"clutch": 0, "session_id": markup, "frame": markup}, now)
                return all(markup in page.inner_text(part) for part in ("#owner", "#refusal"))

            wait_for(shown)
        assert page.locator("img").count() == 0
        assert "in a frame that cannot be used" in page.inner_text("#reasons")

    def test_another_origin_or_host_name_gets_no_page_and_no_socket(self, robot, browser):
        port = robot.console_port
        opens = f"""new Promise((done) => {{
            const socket = new WebSocket("ws://localhost:{port}/live");
            [socket.onopen, socket.onclose] = [() => done(true), () => done(false)];
        }})"""
        with ThreadingHTTPServer(("127.0.0.1", free_port()), _Blank) as other:
            threading.Thread(target=other.serve_forever, daemon=True).start()
            page = browser.new_page()
            page.goto(f"http://localhost:{other.server_port}")
            assert page.evaluate(opens) is False
            other.shutdown()
        assert page.goto(f"http://elsewhere.test:{port}").status == 403
        page.close()

        def socket_as(host):
            link = socket.create_connection(("127.0.0.1", port))
            return connect(f"ws://{host}/live", sock=link, origin=f"http://{host}")

        with pytest.raises(InvalidStatus), socket_as(f"elsewhere.test:{port}"):
            pass
        with socket_as("localhost:9000") as tunnelled:  # as through ssh -L
            assert "scene" in json.loads(tunnelled.recv(30))
        request = http.client.HTTPConnection("127.0.0.1", port)
        request.request("GET", "/")
        assert "frame-ancestors 'none'" in request.getresponse().headers["content-security-policy"]
        request.close()

    def test_it_is_niced_and_on_loopback_and_control_outlives_it(self, robot, page):
        console = robot.process.child("console")
        assert console.nice() > robot.process.child("teleop").nice()
        listening = [
            each.laddr.ip for each in console.net_connections("tcp") if each.status == "LISTEN"
        ]
        assert listening == ["127.0.0.1"]
        page.keyboard.down("Space")
        robot.reaches("tracking")
        console.kill()
        robot.reaches("timed_out")
        expect(page.locator("#title")).to_have_text("Not connected")
        robot.process.wait_for_output("the rest goes on without it")
        page.close()
        page.errors.clear()  # of its attempts to connect again


def tap(page, key):
    """Down and up in one task: on a loaded machine, a real tap could last long enough to repeat."""
    event = {"key": key[-1], "code": "Key" + key[-1].upper(), "shiftKey": "Shift" in key}
    page.evaluate(
        "(event) => ['keydown', 'keyup'].map((kind) => dispatchEvent(new KeyboardEvent(kind, event)))",
        event,
    )


class _Blank(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", "text/html")
        self.end_headers()


def test_a_twin_alone_is_view_only_is_recorded_and_ends_cleanly_with_a_page_open(browser, tmp_path):
    port, bag = free_port(), tmp_path / "bag"
    with launch("twin.launch.py", source="synthetic", console_port=port, record=bag) as process:
        process.wait_for_output(f"http://localhost:{port}")
        with console_page(browser, port, SIZE) as page:
            expect(page.locator("#title")).to_have_text("Mirroring the arm")
            expect(page.locator("#twin-joints")).to_contain_text("shoulder_pan")
            expect(page.locator("#stop")).to_be_hidden()
            assert not page.errors
            wait_for(lambda: any(b"shoulder_pan" in f.read_bytes() for f in bag.glob("*.mcap")))
            children = process.children()
            process.interrupt()
            process.wait()
        assert not psutil.wait_procs(children, 10)[1]
        assert "Traceback" not in process.output and "SIGTERM" not in process.output


def test_a_taken_port_and_a_missing_rviz2_are_one_line_each_and_the_rest_goes_on():
    with socket.create_server(("127.0.0.1", port := free_port())):
        arguments = {"console_port": port, "rviz": not is_installed("rviz2", "rviz2")}
        with launch("twin.launch.py", source="synthetic", **arguments) as process:
            process.wait_for_output(
                f"TCP port {port} is in use; choose another with console_port:="
            )
            process.wait_for_output("process has finished cleanly")
            assert ("rviz2 is not installed" in process.output) == arguments["rviz"]
            assert process.child("iot_twin").is_running()
            assert "Traceback" not in process.output


def test_the_rviz2_layout_follows_a_namespace():
    layout = yaml.safe_load(layout_for("teleop", "cell").read_text())["Visualization Manager"]
    displays = {each["Name"]: each for each in layout["Displays"]}
    assert layout["Global Options"]["Fixed Frame"] == "cell/world"
    assert displays["Robot"]["TF Prefix"] == "cell"
    assert displays["Left target"]["Topic"]["Value"] == "teleop/left/target"
