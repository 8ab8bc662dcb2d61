"""How soon the episode page lists and plays, and how its memory depends on the number of episodes."""

import contextlib
import io
import itertools
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import expect

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.multiplying.whole import multiply
from benchmarks.figures import Figure
from support.browser import chromium, has_a_picture, new_page
from support.demonstrations import browsed
from support.episodes import messages, recording_in
from support.tasks import TASKS, demonstration
from support.waiting import wait_for

DISTINCT, FEW, MANY = 20, 100, 1000  # episodes
LONG = 60.0  # s
# These run in the page, so that the time that the driver takes to ask is not counted.
_UNTIL_LISTED = """() => new Promise(function look(resolve) {
  document.querySelector(".row") ? resolve(performance.now() / 1000) : setTimeout(look, 5, resolve);
})"""
_PRESS_UNTIL = """async ([pressed, watched, text]) => {
  const [began, element] = [performance.now(), document.querySelector(watched)];
  document.querySelector(pressed).click();
  while (!element.textContent.includes(text)) await new Promise((resolve) => setTimeout(resolve, 5));
  return (performance.now() - began) / 1000;
}"""
_FRAMES_SHOWN = """async () => {
  let count = 0;
  new MutationObserver(() => count++).observe(document.querySelector("#time"), { childList: true });
  await new Promise((resolve) => setTimeout(resolve, 4000));
  return count / 4;
}"""


def copied(source, folder, count):
    """A collection of `count` episodes, which repeat those in `source`."""
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("episode_*"))
    for number, episode in zip(range(1, count + 1), itertools.cycle(Collection(source).episodes())):
        shutil.copytree(episode, folder / f"episode_{number:04d}")
    return folder


def with_webcams(folder):
    """Two long episodes, each with two 640 x 480 cameras at 30 Hz whose JPEGs are as large as a webcam's."""
    chance, types, heard = np.random.default_rng(0), known_types(), messages(LONG, (), began=10**9)
    for step, name in itertools.product(range(round(30 * LONG)), ("front", "wrist")):
        noise = Image.fromarray(chance.integers(0, 256, (48, 64, 3), np.uint8))
        noise.resize((640, 480)).save(file := io.BytesIO(), "JPEG")
        stamp = types.types["builtin_interfaces/msg/Time"](
            *divmod(round(1e9 * (7 + step / 30)), 10**9)
        )
        header, data = (
            types.types["std_msgs/msg/Header"](stamp, ""),
            np.frombuffer(file.getvalue(), np.uint8),
        )
        message = bytes(
            types.serialize_cdr(types.types[topics.JPEG](header, "jpeg", data), topics.JPEG)
        )
        heard.append(
            (
                Topic(f"/{topics.compressed(name)}", topics.JPEG),
                round(1e9 * (1 + step / 30)),
                message,
            )
        )
    with recording_in(folder, cameras="external") as recording:
        for _ in range(2):
            for each in messages(0.05, (), began=10**9):
                recording.hear(*each)
            recording.start(10**9)
            for each in sorted(heard, key=lambda each: each[1]):
                recording.hear(*each)
            recording.keep(round(1e9 * (1 + LONG)))
    return folder


def play(page, number):
    """Return the seconds from a press on an episode's row until its first frame is shown and it plays."""
    page.evaluate("document.querySelector('#play').textContent = ''")
    return page.evaluate(_PRESS_UNTIL, [f"#episode-{number}", "#play", "Pause"])


@contextlib.contextmanager
def visit(browser, folder):
    """Yield the server, its page, and the seconds that the list took. Nothing of `folder` is cached yet."""
    with browsed(folder) as server, contextlib.closing(new_page(browser, (1280, 720))) as page:
        page.goto(server.url, wait_until="commit")
        yield server, page, page.evaluate(_UNTIL_LISTED)
        assert page.errors == []


def until_measured(page):
    expect(page.locator("#counts")).not_to_contain_text("measured", timeout=600_000)


def megabytes(server):
    """Return the memory of the server, and that of the server with its workers."""
    sizes = [
        it.memory_info().rss / 1e6 for it in (psutil.Process(server.popen.pid), *server.children())
    ]
    return np.array([sizes[0], sum(sizes)])


def run():
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder, memory = Path(scratch), {}
        multiply(demonstration(folder / "one", *TASKS["one_gear"]), DISTINCT, folder / "made")
        for count in (FEW, MANY):
            with visit(browser, copied(folder / "made", folder / str(count), count)) as (
                server,
                page,
                listed,
            ):
                began = time.monotonic()
                yield Figure(
                    f"{count} multiplied episodes: the list, on a first visit", listed, "s", 1
                )
                wait_for(lambda page=page: page.locator("#view canvas").count())
                starts = [play(page, number) for number in range(1, 9)]
                yield Figure(
                    "  until one plays, while they are measured: worst of 8", max(starts), "s", 1
                )
                until_measured(page)
                yield Figure("  until all have their figures", time.monotonic() - began, "s")
                wait_for(lambda page=page: has_a_picture(page))
                yield Figure("  until one plays, after that", play(page, 9), "s", 1)
                yield Figure("  frames shown, of 20", page.evaluate(_FRAMES_SHOWN), "Hz")
                dropped = page.evaluate(_PRESS_UNTIL, ["#drop", "#counts", "dropped"])
                yield Figure("  a drop, until the list shows it", dropped, "s")
                page.reload(wait_until="commit")
                yield Figure("  the list, on a later visit", page.evaluate(_UNTIL_LISTED), "s", 1)
                yield Figure(
                    "  memory of the server and its workers",
                    (memory.setdefault(count, megabytes(server)))[1],
                    "MB",
                )
        for name, ratio in zip(
            ("the server", "it and its workers"), memory[MANY] / memory[FEW], strict=True
        ):
            yield Figure(f"memory of {name}, with {MANY} episodes / with {FEW}", ratio, "x", 1.05)
        with visit(browser, with_webcams(folder / "webcams")) as (_, page, _):
            wait_for(lambda: page.locator("#view canvas").count())
            unmeasured = play(page, 2)
            yield Figure("a minute with two webcams: until it plays, at first", unmeasured, "s", 1)
            until_measured(page)
            yield Figure("  once it has been measured", play(page, 1), "s", 1)
            yield Figure("  frames shown, of 20", page.evaluate(_FRAMES_SHOWN), "Hz")
