"""The episode page and the task's text in the console, beside a running recorder."""

import time

from playwright.sync_api import expect
from std_srvs.srv import Trigger

from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.trimming import SHORTEST
from support.browser import chromium, console_page
from support.operated import operated
from support.waiting import wait_for

expect.set_options(timeout=30_000)
TASK = 'press <b>r</b> w s g "齿轮"'


def test_typing_and_browsing_never_drive_and_the_stop_still_works(tmp_path):
    (scene := tmp_path / "scene.yaml").write_text(
        "cameras: [{name: eye, xyz: [0, 0, 1], size: [64, 48]}]"
    )
    with (
        operated(robot="so101", scene=scene, episodes=tmp_path / "demos", console="true") as robot,
        chromium() as browser,
        console_page(browser, robot.console_port, (1000, 600)) as page,
    ):

        def ask(action):
            wait_for(lambda: robot.probe.call(Trigger, f"/episodes/{action}").success)
            time.sleep(SHORTEST + 0.1 if action == "start" else 0)

        def hold_the_keys_that_drive():
            page.keyboard.down("Space")
            page.keyboard.press("w", delay=400)
            assert robot.status.state != "tracking"
            page.keyboard.up("Space")

        before = robot.tool()
        page.click("#described")
        hold_the_keys_that_drive()
        page.fill("#described", "")
        page.keyboard.type(TASK + "\n")
        expect(page.locator("#kept")).to_have_text("0 kept, 0 good")
        ask("start"), ask("keep"), ask("start")
        page.click("#browse")
        frame = page.frame_locator("iframe")
        frame.locator("#episode-1").click()
        expect(frame.locator("#task")).to_have_value(TASK)
        hold_the_keys_that_drive()
        page.click("#meanwhile")  # The console's own document has the keys again.
        hold_the_keys_that_drive()
        frame.locator("#drop").click()
        expect(frame.locator("#drop")).to_have_text("Restore")
        expect(page.locator("#meanwhile")).to_contain_text("Recording episode 2")
        ask("keep")
        expect(frame.locator("#episode-2")).to_be_visible()
        expect(page.locator("#meanwhile")).to_contain_text("1 kept")
        assert abs(robot.moved(before)).max() < 0.5 and page.locator("#stop").is_visible()
        frame.locator("#search").press("Escape")
        robot.reaches("estopped")
        page.click("#back")
        expect(page.locator("#title")).to_have_text("Emergency stop")
        assert page.errors == []
    assert "Traceback" not in robot.process.output and "leaked" not in robot.process.output
    kept = Collection(tmp_path / "demos").kept()
    assert [(each.number, each.recorded.task) for each in kept] == [(2, TASK)]
