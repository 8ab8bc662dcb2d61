"""In headless Chromium: the stop is always at hand, and a page shows what runs and what is wrong."""

import contextlib
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from std_srvs.srv import Trigger

from aim_teleop_ros.robot import load_robot
from support.browser import chromium, console_page
from support.isolation import free_port
from support.makers import Reference
from support.outside import EchoRobot, RawSender, launch_stack
from support.probe import Probe
from support.processes import TickDelay, launch
from support.waiting import wait_for

SIZE = (900, 620)  # Chromium draws in software here.
R1 = Reference(load_robot("r1").urdf.text)
POSES = """() => new Promise((done) => {
  const socket = new WebSocket(`ws://${location.host}/live`);
  socket.onmessage = (event) => { done(JSON.parse(event.data).poses); socket.close(); };
})"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    delay, port = TickDelay(tmp_path_factory.mktemp("delay")), free_port()
    with (
        launch_stack(delay.env, console="true", console_port=port) as stack,
        Probe() as probe,
        RawSender(stack.arguments["port"]) as sender,
    ):
        robot = EchoRobot(probe)
        stack.wait_for_output(f"http://localhost:{port}")
        sender.wait_for_state("idle")
        yield SimpleNamespace(
            delay=delay, port=port, stack=stack, probe=probe, sender=sender, robot=robot
        )


def test_a_page_opened_after_the_joint_states_have_stopped_shows_the_last_of_them(browser, cell):
    with console_page(browser, cell.port, SIZE):
        wait_for(lambda: cell.probe.count_subscribers("/teleop/status"))
    wait_for(lambda: not cell.probe.count_subscribers("/teleop/status"), what="the console to idle")
    cell.sender.lift(0.08)
    cell.sender.fields = None
    cell.robot.wait_until_still()
    report, cell.robot.report = cell.robot.report, lambda _: []
    try:
        cell.sender.wait_for_state("robot_stale")
        with console_page(browser, cell.port, SIZE) as page:
            expect(page.locator("#title")).to_have_text("No robot")
            drawn = page.evaluate(POSES)["left_arm_link6"][:3]
    finally:
        cell.robot.report = report
    assert drawn == pytest.approx(R1.pose("left_arm_link6", cell.robot.positions)[:3, 3], abs=1e-3)


def test_the_question_in_a_second_tab_never_blocks_stop_and_goes_with_its_stop(browser, cell):
    with (
        console_page(browser, cell.port, SIZE) as first,
        console_page(browser, cell.port, SIZE) as second,
    ):
        question, stop = second.locator("#confirm"), second.locator("#stop").bounding_box()

        def click_stop():
            """Where the button is, whatever may lie over it."""
            second.mouse.click(stop["x"] + stop["width"] / 2, stop["y"] + stop["height"] / 2)

        def ask(page):
            """Until the page has heard of the latest stop, its question is withdrawn at once."""

            def stays():
                if not page.locator("#confirm").is_visible():
                    page.click("#clear")
                page.wait_for_timeout(500)
                return page.locator("#confirm").is_visible()

            wait_for(stays)

        click_stop()
        cell.sender.wait_for_state("estopped")
        ask(second)
        ask(first)
        first.click("#confirm-clear")
        wait_for(lambda: cell.sender.ask().get("state") not in ("estopped", None))
        expect(question).to_be_hidden()

        for stop_again in (
            click_stop,
            cell.sender.stop,
            lambda: cell.probe.call(Trigger, "/teleop/estop"),
        ):
            cell.sender.stop()
            ask(second)
            stop_again()
            expect(question).to_be_hidden()
            second.keyboard.press("y")
            cell.robot.wait_until_still()
            assert cell.sender.ask()["state"] == "estopped"
        ask(second)
        second.keyboard.press("y")
        expect(first.locator("#title")).not_to_have_text("Emergency stop")
        assert not first.errors + second.errors


def test_a_second_stacks_page_says_that_it_is_not_in_command_and_stops_the_robot(browser, cell):
    port = free_port()
    with launch_stack(console="true", console_port=port) as second:
        second.wait_for_output(f"http://localhost:{port}")
        page = browser.new_page(viewport={"width": SIZE[0], "height": SIZE[1]})
        with contextlib.closing(page):
            page.goto(f"http://localhost:{port}")
            expect(page.locator("#title")).to_have_text("Not in command", timeout=90_000)
            expect(page.locator("#warning")).to_contain_text("an earlier stack")
            page.click("#stop")
            cell.sender.wait_for_state("estopped", 20.0)


def test_a_page_warns_of_a_slow_loop_and_follows_when_a_twin_takes_the_port(browser, cell):
    with console_page(browser, cell.port, SIZE) as page:
        with cell.delay.slow():
            expect(page.locator("#warning")).to_contain_text("The control loop is slow")
        cell.sender.stop()
        page.click("#clear")
        cell.stack.interrupt()
        cell.stack.wait()
        expect(page.locator("#title")).to_have_text("Not connected")
        expect(page.locator("#confirm")).to_be_hidden()
        with launch("twin.launch.py", source="synthetic", console_port=cell.port):
            expect(page.locator("#title")).to_have_text("Mirroring the arm", timeout=90_000)
            expect(page.locator("#twin-joints")).to_contain_text("shoulder_pan")
            for part in ("#stop", "#clear", "#warning", "#arm-L", "#link"):
                expect(page.locator(part)).to_be_hidden()
        assert not [each for each in page.errors if "WebSocket" not in each]
