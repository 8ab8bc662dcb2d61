"""The torso and linked hands, from the launched console and headset in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from support.browser import chromium, console_page
from support.headset import paired
from support.isolation import free_port
from support.operated import operated
from support.waiting import wait_for

expect.set_options(timeout=30_000)
_VIEWER = """async () => {
  const { Room } = await import("./room.js");
  const { placeUser } = Room.prototype;
  window.eyes = [];
  Room.prototype.placeUser = function (head, view, eye) {
    eyes.push(eye);
    placeUser.call(this, head, view, eye);
  };
}"""


@pytest.fixture(scope="module")
def robot():
    pages = {"console": "true", "headset": "true", "headset_port": free_port()}
    with operated(scene="tray", namespace="cell", composed="false", **pages) as robot:
        robot.headset_port = pages["headset_port"]
        yield robot


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_the_console_moves_the_torso_switches_its_mode_and_drags_linked_hands(robot, browser):
    with console_page(browser, robot.console_port, (900, 620)) as page:
        tools, height = [robot.tool(arm) for arm in "LR"], robot.torso()[2, 3]
        page.locator("[data-hold='2']").hover()
        page.mouse.down()
        expect(page.locator("#torso-state")).to_have_text("moving")
        wait_for(lambda: robot.torso()[2, 3] < height - 0.04)
        page.mouse.up()
        expect(page.locator("#torso-state")).to_have_text("still")
        robot.rest()
        for arm, before in zip("LR", tools, strict=True):
            assert robot.moved(before, arm) == pytest.approx([0] * 6, abs=1.0)

        for mode in ("auto", "hold"):
            page.click(f"#{mode}")
            expect(page.locator(f"#{mode}")).to_have_attribute("aria-pressed", "true")
            assert robot.status.torso_mode == mode

        page.click("#linked")
        expect(page.locator("#pair")).to_contain_text("Hands linked")
        start, end = (page.evaluate("(by) => handleAt('z', by)", by) for by in (0, -0.05))
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end, steps=5)
        for arm, before in zip("LR", tools, strict=True):
            robot.arrives(before, [0, 0, -50, 0, 0, 0], arm, within=4.0)
        expect(page.locator("#pair")).to_contain_text(" N")
        page.mouse.up()

        def asks_again():  # A goal is met, and a second press that comes too soon is no answer.
            page.click("#fresh")
            return page.wait_for_timeout(700) or page.locator("#pair").is_hidden()

        wait_for(asks_again, 30.0)
        assert not page.errors


def test_the_headsets_view_follows_the_torso_only_when_the_wearer_recentres(robot, browser):
    with paired(browser, robot.process, robot.headset_port) as headset:
        page = headset.page
        page.evaluate(_VIEWER)
        headset.enter()
        robot.rest()
        height = robot.torso()[2, 3]

        def lowers():  # A machine that stalls releases the clutch, so the wearer tries again.
            if robot.status.state != "tracking":
                headset.do("device.controllers.left.updateAxes('thumbstick', 0, 0)")
                for value in (0, 1):
                    headset.button("left", "squeeze", value)
            headset.do("device.controllers.left.updateAxes('thumbstick', 0, 0.8)")
            return robot.torso()[2, 3] < height - 0.05

        wait_for(lowers, what=lambda: headset.words)
        headset.do("device.controllers.left.updateAxes('thumbstick', 0, 0)")
        headset.shows("Torso: hold, still")
        headset.button("left", "squeeze", 0)
        headset.button("left", "x-button", 1)
        headset.shows("Hands linked")
        headset.button("left", "x-button", 0)
        headset.do("sockets.at(-1).close()")
        headset.shows("Not connected")
        headset.shows("Hands linked")
        headset.do("")
        assert len(page.evaluate("eyes")) == 1
        robot.rest()
        headset.do("device.recenter()")
        first, second = np.array(page.evaluate("eyes"))
        assert second[2] - first[2] == pytest.approx(robot.torso()[2, 3] - height, abs=0.02)
        assert not page.errors
