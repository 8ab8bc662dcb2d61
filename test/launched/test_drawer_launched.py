"""The shipped drawer is demonstrated on a live stack, shown in the console, and multiplied."""

from playwright.sync_api import expect
from std_srvs.srv import Trigger

from aim_teleop_ros.cli import main
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.resources import CONFIG
from support.browser import chromium, console_page
from support.operated import operated
from support.processes import Process
from support.tasks import copies
from support.waiting import wait_for


def test_a_live_drawer_is_ticked_off_in_a_page_that_opens_late_and_is_multiplied(tmp_path):
    demos, bag = tmp_path / "demos", tmp_path / "bag"
    given = {"console": "true", "cameras": "false", "episodes": demos, "record": bag}
    with operated(scene="drawer", seed=2, **given) as robot:
        wait_for(lambda: robot.probe.call(Trigger, "/episodes/start").success, 60)
        script = "script", CONFIG / "drawer_waypoints.yaml", "--port", robot.port
        with Process("aim-teleop", "send", *script) as sender:
            assert sender.wait(150) == 0, sender.output
        with chromium() as browser, console_page(browser, robot.console_port) as page:
            expect(page.locator("#goals .met")).to_have_count(3, timeout=30_000)
            assert robot.probe.call(Trigger, "/episodes/keep").success
            expect(page.locator("#goals .met")).to_have_count(0, timeout=30_000)
        robot.process.interrupt()
        robot.process.wait()
    assert main(["replay", str(bag), "--offline", "--tolerance", "1e-9"]) == 0
    (episode,) = copies(Collection(demos), [7])
    assert episode.parts[-1]["block"].distance_to(episode.parts[-1]["drawer"]) < 0.15
