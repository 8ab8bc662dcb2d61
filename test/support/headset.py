"""The headset's page in Chromium, worn by iwer's Quest 3. Places are WebXR's: x right, y up, z back."""

import contextlib
import http.client
import re
import ssl

import pytest
from websockets.sync.client import connect

from aim_teleop_ros.runtime.toolchain import xr_emulator
from support.waiting import wait_for

_WEARER = """
window.device = new IWER.XRDevice(IWER.metaQuest3, { stereoEnabled: true });
device.installRuntime({ forceInstall: true });

// A headset has a GPU. Here drawing would hold up the frames, so it is left out until it is wanted.
window.draws = false;
for (const name of ["drawArrays", "drawElements", "clear"]) {
  const real = WebGL2RenderingContext.prototype[name];
  WebGL2RenderingContext.prototype[name] = function (...given) { if (draws) real.apply(this, given); };
}

window.sockets = [];
window.WebSocket = class extends WebSocket {
  constructor(url) { super(url); sockets.push(this); }
};

window.frame = () => new Promise((resolve) => device.activeSession.requestAnimationFrame(resolve));
window.input = (side) => (device.primaryInputMode === "hand" ? device.hands : device.controllers)[side];

// iwer calls every controller's place a guess. A real one's is that only out of the cameras' sight.
window.guesses = false;
const { getPose } = XRFrame.prototype;
XRFrame.prototype.getPose = function (space, base) {
  const pose = getPose.call(this, space, base);
  const isGuessed = guesses && space === device.controllers.left.inputSource.gripSpace;
  return pose && { transform: pose.transform, emulatedPosition: isGuessed };
};

/** Put that hand's index fingertip there. */
window.touch = async (side, [x, y, z]) => {
  const { activeSession: session } = device, { position, inputSource } = input(side);
  const floor = await session.requestReferenceSpace("local-floor");
  const tip = await new Promise((resolve) => session.requestAnimationFrame((_, now) => (
    resolve(now.getJointPose(inputSource.hand.get("index-finger-tip"), floor).transform.position)
  )));
  position.set(position.x + x - tip.x, position.y + y - tip.y, position.z + z - tip.z);
};

/** By `by`, and about the unit `axis` by `angle`, in that many frames. */
window.carry = async ([side, by, axis, angle, frames]) => {
  const { position, quaternion } = input(side);
  const s = Math.sin(angle / frames / 2), w = Math.cos(angle / frames / 2);
  const [x, y, z] = axis.map((each) => s * each);
  for (let n = 0; n < frames; n++) {
    position.set(position.x + by[0] / frames, position.y + by[1] / frames, position.z + by[2] / frames);
    const q = quaternion;
    q.set(w * q.x + x * q.w + y * q.z - z * q.y, w * q.y - x * q.z + y * q.w + z * q.x,
      w * q.z + x * q.y - y * q.x + z * q.w, w * q.w - x * q.x - y * q.y - z * q.z);
    await frame();
  }
};
"""


def newest_code(process):
    pattern = r"give the code (\d{4} \d{4})"
    return wait_for(lambda: re.findall(pattern, process.output), 90, lambda: process.output)[-1]


class Visitor:
    """A client that is no browser. It trusts only the authority that the server offers."""

    def __init__(self, port):
        self._host, self.origin = f"localhost:{port}", f"https://localhost:{port}"
        self._trust = ssl._create_unverified_context()
        self._trust = ssl.create_default_context(cadata=self.ask("/authority.crt")[1])
        # The WebSocket client reads and writes from two threads. TLS 1.3 sends session tickets after
        # its handshake, and reading one during the first write can lose that write.
        self._trust.maximum_version = ssl.TLSVersion.TLSv1_2

    def ask(self, path, body=None, **headers):
        """The status, the body, and any cookie that is set."""
        link = http.client.HTTPSConnection(self._host, context=self._trust, timeout=30)
        link.request("POST" if body else "GET", path, body, headers)
        answer = link.getresponse()
        return answer.status, answer.read(), answer.getheader("set-cookie", "")

    def connect(self, origin, cookie):
        options = {"additional_headers": {"cookie": cookie}, "proxy": None, "max_queue": None}
        return connect(f"wss://{self._host}/live", ssl=self._trust, origin=origin, **options)


class Headset:
    def __init__(self, page):
        self.page = page

    def do(self, script):
        """It then waits for the page to have read the device, and sent what it found."""
        self.page.evaluate(
            f"async () => {{ {script}; for (let n = 0; n < 3; n++) await frame(); }}"
        )

    def enter(self, view="head"):
        self.page.click(f"[data-view={view}]")
        self.page.wait_for_function("() => device.activeSession")
        self.do("")

    def button(self, side, name, value):
        self.do(f"device.controllers.{side}.updateButtonValue('{name}', {value})")

    def press(self, side, name):
        for value in (1, 0):
            self.button(side, name, value)

    def carry(self, side, by=(0, 0, 0), axis=(1, 0, 0), angle=0.0):
        """In millimetres and radians."""
        by = [each / 1e3 for each in by]
        frames = 4 + round(max(*map(abs, by), abs(angle) / 10) / 0.005)
        self.page.evaluate("carry", [side, by, [*map(float, axis)], float(angle), frames])

    @property
    def words(self):
        """All that the panel in the headset says."""
        return self.page.evaluate(
            "['title', 'detail', 'panel'].map((id) => document.getElementById(id).textContent).join('\\n')"
        )

    def shows(self, text):
        wait_for(lambda: text in self.words, what=lambda: f"{text!r} in:\n{self.words}")


@contextlib.contextmanager
def paired(browser, process, port, size=(320, 160)):
    """A `Headset` that has followed the QR code's link. Its page notes its `errors`."""
    if not xr_emulator().exists():
        pytest.skip("needs iwer, which `./run test` fetches with npm")
    context = browser.new_context(
        ignore_https_errors=True, viewport={"width": size[0], "height": size[1]}
    )
    page = context.new_page()
    page.set_default_timeout(60_000)
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.add_init_script(f"{xr_emulator().read_text()};\n{_WEARER}")
    try:
        page.goto(f"https://localhost:{port}/#{newest_code(process).replace(' ', '')}")
        page.locator("[data-view=head]:enabled").wait_for()
        yield Headset(page)
    finally:
        context.close()
