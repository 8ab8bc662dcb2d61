"""Headless Chromium, kept off the network."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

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
# Drawing the first frames in software can hold the page up for longer than the console lets a
# driver be silent. This waits, for 20 s at most, for a second in which it is not held up.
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
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "chromium is not on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@contextlib.contextmanager
def console_page(browser, port, size=(1280, 800)):
    """A page on which the console shows live data. It notes its `requests_made` and `errors`."""
    page = browser.new_page(viewport={"width": size[0], "height": size[1]})
    page.set_default_timeout(60_000)
    page.requests_made, page.errors = [], []
    page.on("request", lambda request: page.requests_made.append(request.url))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    try:
        page.goto(f"http://localhost:{port}")
        page.locator(".arm, #twin-joints dd").first.wait_for()
        page.evaluate(_UNTIL_RESPONSIVE)
        yield page
    finally:
        page.close()
