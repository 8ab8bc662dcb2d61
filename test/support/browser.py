"""Headless Chromium, kept off the network."""

import contextlib
import os
import socket

import psutil
from playwright.sync_api import sync_playwright

from support.programs import program
from support.waiting import wait_for

FLAGS = (
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    # No name is looked up. The second is a name for loopback that the console must not answer to.
    "--host-resolver-rules=MAP elsewhere.test 127.0.0.1, "
    "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    "--enable-unsafe-swiftshader",  # WebGL with no GPU
)
# Compiling the shaders in software can hold the page up for longer than the console lets a driver
# be silent. So a test waits for the picture, and then for a second in which the page is not held up.
_HAS_A_PICTURE = """() => {
  const small = new OffscreenCanvas(16, 16).getContext("2d");
  small.drawImage(document.querySelector("#view canvas"), 0, 0, 16, 16);
  return new Set(new Uint32Array(small.getImageData(0, 0, 16, 16).data.buffer)).size > 8;
}"""
_UNTIL_RESPONSIVE = """async () => {
  const deadline = performance.now() + 20000;
  for (let calm = 0; calm < 20 && performance.now() < deadline; ) {
    const before = performance.now();
    await new Promise((resolve) => setTimeout(resolve, 50));
    calm = performance.now() - before < 250 ? calm + 1 : 0;
  }
}"""


@contextlib.contextmanager
def chromium():
    """A playwright `Browser`."""
    path = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def _draw_last():
    """Run as root, Chromium puts its drawing ahead of the stack; in software that starves control."""
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error, OSError):
            if "--type=gpu-process" in " ".join(child.cmdline()):
                for thread in child.threads():
                    os.setpriority(os.PRIO_PROCESS, thread.id, 5)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(port))) == 0


def new_page(browser, size, touch=False):
    """A blank page, which notes its `requests_made` and `errors`."""
    page = browser.new_page(
        viewport={"width": size[0], "height": size[1]}, has_touch=touch, is_mobile=touch
    )
    page.set_default_timeout(60_000)
    page.requests_made, page.errors = [], []
    page.on("request", lambda request: page.requests_made.append(request.url))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    return page


def has_a_picture(page):
    return page.evaluate(_HAS_A_PICTURE)


@contextlib.contextmanager
def console_page(browser, port, size=(1280, 800), touch=False):
    """A `new_page` on which the console shows live data."""
    page = new_page(browser, size, touch)
    try:
        wait_for(lambda: _is_listening(port), 60.0, "the console to listen")
        page.goto(f"http://localhost:{port}")
        page.locator(".arm, #twin-joints dd").first.wait_for()
        wait_for(lambda: has_a_picture(page), what="the robot to be drawn")
        page.evaluate(_UNTIL_RESPONSIVE)
        _draw_last()
        yield page
    finally:
        page.close()
