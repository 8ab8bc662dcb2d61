"""`episodes browse` in a real browser."""

import contextlib
import json
import re
import shutil

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.sim.mujoco.world import World
from support.browser import chromium, has_a_picture, new_page
from support.demonstrations import JERKY, PRESSING, WAITING, browsed, episodes, exported
from support.episodes import bar_at
from support.waiting import wait_for

expect.set_options(timeout=30_000)
HOSTILE = '<img src=x onerror=alert(1)></span><script>alert(2)</script> "it\'s" &amp; 齿轮 ضع 🙂'
_MIDDLE_ROW = """(canvas) => [...canvas.getContext("2d").getImageData(0, 120, 320, 1).data]"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def opened(browser, server, size=(1280, 720), touch=False):
    with contextlib.closing(new_page(browser, size, touch)) as page:
        page.on("dialog", lambda dialog: page.errors.append(dialog.message))
        page.goto(server.url)
        expect(page.locator("#counts")).to_have_text(re.compile(r"kept, \d+ good(?!.*measured)"))
        yield page
        assert all(each.startswith(server.url) for each in page.requests_made)


def listed(page):
    return list(map(int, page.locator(".row .number").all_inner_texts()))


def choose(page, number):
    page.click(f"#episode-{number}")
    expect(page.locator("#play")).to_have_text("Pause")


def test_the_two_bad_episodes_are_found_and_the_export_is_what_the_page_showed(browser, demos):
    with browsed(demos) as server, opened(browser, server) as page:
        assert listed(page) == list(range(1, 11))
        page.select_option("#filter", "flagged")
        flags = {n: page.locator(f"#episode-{n} .flag").all_inner_texts() for n in listed(page)}
        assert list(flags) == [JERKY, PRESSING, WAITING] and flags[PRESSING] == ["37 N"]
        assert [flags[n][0].split()[0] for n in (JERKY, WAITING)] == ["jerk", "idle"]
        page.select_option("#filter", "kept")
        for order, worst in (
            ("jerk", JERKY),
            ("idle", WAITING),
            ("length", WAITING),
            ("force", PRESSING),
        ):
            page.select_option("#sort", order)
            assert listed(page)[0] == worst

        choose(page, PRESSING)  # It plays to its last frame, and each picture is that of its time.
        expect(page.locator("#time")).to_have_text("3.15 s of 3.2 s")
        expect(page.locator("#cameras span")).to_have_text(["head", "left hand", "right hand"])
        expect(page.locator("#titles")).to_contain_text("Contact force0 to 37 N")
        wait_for(lambda: has_a_picture(page), what="the robot to be drawn")
        track = page.locator("#track").bounding_box()
        page.mouse.click(track["x"] + track["width"] * 17.5 / 64, track["y"] + 30)
        expect(page.locator("#time")).to_have_text("0.85 s of 3.2 s")
        row = page.locator("#cameras canvas").first.evaluate(_MIDDLE_ROW)
        assert bar_at(np.reshape(row, (1, 320, 4))) == 17

        page.click("#drop")
        choose(page, JERKY)
        page.keyboard.press("Delete")
        expect(page.locator("#counts")).to_contain_text("8 kept, 8 good, 2 dropped")
        choose(page, WAITING)
        page.click("#tighten")
        expect(page.locator("#reasons")).to_contain_text(re.compile(r"from 1.25 s to 3.75? s"))
        page.locator("#after .grip").hover()
        page.mouse.down()
        page.mouse.move(track["x"] + track["width"] * 3.5 / 4.5, track["y"] + 30)
        page.mouse.up()
        expect(page.locator("#reasons")).to_contain_text("from 1.25 s to 3.5 s")
        expect(page.locator("#counts")).to_have_text("8 kept, 8 good, 2 dropped or discarded")
        shown = {
            f"demos/episode_{int(row.locator('.number').inner_text()):04d}": pytest.approx(
                20 * float(row.locator(".facts").inner_text().split()[0]), abs=1.01
            )
            for row in page.locator(".row.good").all()
        }
        page.click("#open-export")
        expect(page.locator("#export-what")).to_contain_text("1–3, 5–6, 8–10")  # noqa: RUF001
        page.click("#export-now")
        expect(page.locator("#export-outcome")).to_contain_text("demos_dataset: 8")
        assert page.errors == []
    tables = exported(dataset := demos.with_name("demos_dataset"))
    assert {name: len(table["action"]) for name, table in tables.items()} == shown
    assert len(shown) == 8
    with av.open(next(dataset.glob("videos/*.head/*/file-006.mp4"))) as video:
        bars = [bar_at(each.to_ndarray(format="rgb24")) for each in video.decode()]
    assert bars == [frame % 40 for frame in range(25, 70)]


def test_markup_in_any_of_the_users_words_stays_text(browser, demos):
    folder = demos.rename(demos.with_name("<i>demos"))
    shutil.copytree(folder / "episode_0001", folder / "<b>copy")
    with browsed(folder) as server, opened(browser, server) as page:
        choose(page, 2)
        page.fill("#task", "")
        page.keyboard.type(HOSTILE)
        page.fill("#tag", HOSTILE[:28])
        page.keyboard.press("Enter")
        expect(page.locator("#episode-2 .task")).to_have_text(HOSTILE)
        expect(page.locator("#episode-2 .tag, #tags button")).to_have_text([HOSTILE[:28]] * 2)
        expect(page.locator("#name")).to_have_text("<i>demos")
        expect(page.locator("#problems")).to_contain_text("<b>copy: it is not named as an episode")
        page.fill("#search", "齿轮")
        assert listed(page) == [2]
        page.click("#open-export")
        page.fill("#export-name", "../<u>out")
        page.select_option("#export-images", "")
        page.click("#export-now")
        expect(page.locator("#export-outcome")).to_contain_text("no slash")
        page.fill("#export-name", "<u>out")
        page.click("#export-now")
        expect(page.locator("#export-outcome")).to_contain_text("<u>out: 1")
        assert (
            page.locator("i, u, script:not([src]), img[src=x]").count() == 0 and page.errors == []
        )
    assert (
        json.loads(folder.with_name("<u>out").joinpath("features.json").read_text())["prompt"]
        == HOSTILE
    )


def test_on_a_tablet_all_fits_and_a_finger_can_trim_label_and_purge(browser, demos):
    with browsed(demos) as server, opened(browser, server, (768, 1024), touch=True) as page:
        page.tap("#episode-1")
        expect(page.locator("#time")).to_have_text("3.15 s of 3.2 s")
        for control in page.locator(
            "button:visible:not(.row, #titles *), input:visible, select:visible"
        ).all():
            box = control.bounding_box()
            assert box["x"] + box["width"] <= 768 and box["y"] + box["height"] <= 1024
            assert min(box["width"], box["height"]) >= 44, control.inner_text()
        track = page.locator("#track").bounding_box()
        page.touchscreen.tap(track["x"] + track["width"] * 10.5 / 64, track["y"] + 20)
        page.tap("#start-here")
        page.tap("#failure")
        expect(page.locator("#episode-1")).to_contain_text("Failed2.7 s")
        page.select_option("#filter", "flagged")
        page.tap("#open-bulk")
        page.tap("#bulk-drop")
        expect(page.locator("#counts")).to_contain_text("6 kept")
        page.tap("#open-purge")
        page.get_by_text("Keep them").tap()
        page.tap("#open-purge")
        assert len(list(demos.glob("episode_*"))) == 10
        page.tap("#purge-now")
        expect(page.locator("#counts")).to_have_text("6 kept, 6 good")
        expect(page.locator("#choose")).to_be_visible()
    assert [each.number for each in Collection(demos).entries()] == [2, 3, 5, 6, 8, 10]


def test_the_map_has_a_dot_for_each_start_and_its_seeds_fill_the_gaps(browser, demos):
    with browsed(demos) as server, opened(browser, server) as page:
        page.click("#show-layouts")
        planet = page.locator("figure", has_text=re.compile("^planet"))
        expect(planet.locator("circle")).to_have_count(10)
        across = [-float(each.get_attribute("cx")) for each in planet.locator("circle").all()]
        assert across == pytest.approx([-220 + 4 * n for n in range(1, 11)])
        assert 2 <= planet.locator(".has").count() <= 3
        world = World(*Collection(demos).load())
        gaps = zip(planet.locator(".lacks").all(), planet.locator("text").all(), strict=True)
        for square, seed in gaps:
            world.reset(int(seed.text_content()))
            x, y, side = (float(square.get_attribute(name)) for name in ("x", "y", "width"))
            forward, left, _ = world.parts()["planet"].p
            assert x <= -1e3 * left <= x + side and y <= -1e3 * forward <= y + side
        assert planet.locator(".lacks").count() > 15
        planet.locator("circle").last.click()
        expect(page.locator("#number")).to_have_text("Episode 10")


def test_the_page_follows_other_editors_a_cut_bag_and_a_restart_of_its_server(browser, demos):
    (bag,) = demos.glob("episode_0003/*.mcap")
    bag.write_bytes(bag.read_bytes()[:2000])
    with browsed(demos) as server, opened(browser, server) as page:
        expect(page.locator("#counts")).to_have_text("10 kept, 9 good")
        page.click("#episode-3")
        expect(page.locator("#reasons")).to_contain_text("truncated")
        page.click("#open-export")
        assert episodes("trim", demos, 1, "--start", 0.5) == 0
        page.click("#export-now")
        expect(page.locator("#export-outcome")).to_contain_text(
            "episode 1 has been edited meanwhile"
        )
        page.keyboard.press("Escape")
        expect(page.locator("#episode-1")).to_contain_text("trimmed")
        workers = server.children()
        server.popen.kill()
        wait_for(lambda: not any(it.is_running() and it.status() != "zombie" for it in workers))
        page.click("#episode-2")
        page.click("#drop")
        expect(page.locator("#alarm")).to_contain_text("server does not answer")
        with browsed(demos, server.port):
            expect(page.locator("#time")).to_have_text("3.35 s of 3.4 s")
            page.click("#drop")
            expect(page.locator("#counts")).to_contain_text("9 kept")
            expect(page.locator("#alarm")).to_be_hidden()
    assert not demos.with_name("demos_dataset").exists()
