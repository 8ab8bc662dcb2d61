"""Whether the headset's socket and clutch hold through ten minutes of driving, in Chromium with iwer."""

import time

from benchmarks.figures import Figure
from support.browser import chromium
from support.headset import paired
from support.isolation import free_port
from support.operated import operated

SECONDS = 600


def run():
    port = free_port()
    with (
        operated(headset="true", headset_port=port) as robot,
        chromium() as browser,
        paired(browser, robot.process, port) as headset,
    ):
        headset.enter()
        server, memory = robot.process.child("headset"), []
        began, engages, strokes = time.monotonic(), 0, 0
        server.cpu_percent()
        while time.monotonic() - began < SECONDS:
            if robot.status.state != "tracking":
                engages += 1
                for value in (0, 1):
                    headset.button("left", "squeeze", value)
                robot.reaches("tracking")
            before = robot.tool()
            for way in (-1, 1):
                headset.carry("left", (0, 60 * way, 0))
                robot.rest()
                strokes += way < 0 and robot.moved(before)[2] < -59
            memory.append(server.memory_info().rss)
        yield Figure("sockets opened", headset.page.evaluate("sockets.length"), at_most=1)
        yield Figure("strokes of 6 cm that arrived", strokes, f"of {len(memory)}")
        yield Figure("releases that were not asked for", engages - 1)
        yield Figure("the server's CPU", server.cpu_percent(), "% core")
        growth = memory[-1] / memory[len(memory) // 10]
        yield Figure("its memory at the end / after a minute", growth, "x", at_most=1.05)
