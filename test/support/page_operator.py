"""Someone new to the console, who does what its page says and knows nothing of the scene.

All that it reads is text that the page shows, and where on the screen a handle is drawn.
"""

import math
import re
import time

from support.waiting import wait_for

# Each way in words: its handle, and whether it is the way that the handle points.
_WAYS = {
    "forward": ("x", 1),
    "back": ("x", -1),
    "left": ("y", 1),
    "right": ("y", -1),
    "up": ("z", 1),
    "down": ("z", -1),
    "anticlockwise": ("rz", 1),
    "clockwise": ("rz", -1),
}
_MOVE = re.compile(r"([\d.]+) (mm|degrees) (\w+)")
_READ = """() => Object.fromEntries(["#step", "#moves", "#title", "#notice", "#warning", ".active .pose"].map(
  (part) => [part, document.querySelector(part).innerText]))"""
_MARGIN = 20  # pixels from the picture's edge, within which a drag stays


class Mouse:
    def __init__(self, page):
        self._mouse = page.mouse

    def down(self, at):
        self._mouse.move(*at)
        self._mouse.down()

    def move(self, to):
        self._mouse.move(*to)

    def up(self):
        self._mouse.up()


class Finger:
    """On a page that `has_touch`."""

    def __init__(self, page):
        self._session, self._at = page.context.new_cdp_session(page), None

    def _touch(self, kind, *points):
        touches = [{"x": x, "y": y, "id": number} for number, (x, y) in points]
        self._session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})

    def down(self, at):
        self._at = at
        self._touch("touchStart", (0, at))

    def move(self, to):
        self._at = to
        self._touch("touchMove", (0, to))

    def tap_with_another(self, at):
        self._touch("touchStart", (0, self._at), (1, at))
        self._touch("touchEnd", (1, at))

    def up(self):
        self._touch("touchEnd")


def middle(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class PageOperator:
    """`log` has each step that it took."""

    def __init__(self, page, pointer=Mouse, say=lambda line: None):
        self.page, self.pointer, self.log, self._say = page, pointer(page), [], say
        self._twist = 1.5  # degrees; each is the other way, and further

    def _read(self):
        return self.page.evaluate(_READ)

    def _figures(self):
        shown = self._read()
        return {"is_slow": bool(shown.pop("#warning")), **shown}

    @property
    def step(self):
        return self.page.inner_text("#step")

    @property
    def done(self):
        return int(self.page.inner_text("#count").split()[0])

    def button(self, name):
        choices = self.page.locator("header, nav, #actions, .arm.active, .arm .name")
        buttons = choices.locator("xpath=descendant-or-self::button")
        return buttons.filter(has_text=re.compile(f"^{name}", re.IGNORECASE)).first

    def press(self, name):
        self.pointer.down(middle(self.button(name)))
        self.pointer.up()

    def hold(self, name, until):
        """It also lets go if the console has, as it does when the page is held up."""
        self.pointer.down(middle(self.button(name)))
        self._wait(until, 30.0)
        self.pointer.up()

    def _wait(self, condition, seconds):
        deadline = time.monotonic() + seconds
        self.page.wait_for_timeout(150)
        while not (condition() or "Released" in self._read()["#notice"]):
            if time.monotonic() > deadline:
                return
            self.page.wait_for_timeout(50)

    def rest(self):
        """Until the figures on the page stand still."""
        seen = [self._figures()]

        def is_still():
            self.page.wait_for_timeout(140)
            seen.append(self._figures())
            looks = 5 if seen[-1]["is_slow"] else 2  # On a slow machine, figures come by fits.
            return seen[-looks:] == seen[-1:] * looks

        self._wait(is_still, 4.0)

    def _dragged(self):
        """The handle, and millimetres or degrees, by the label at the pointer."""
        size, _, way = _MOVE.search(self.page.inner_text("#dragged")).groups()
        handle, sign = _WAYS.get(way, (way, 1))
        return handle, sign * float(size)

    def drag(self, size, way):
        """Until the label at the pointer says so much, or the picture ends."""
        handle, sign = _WAYS[way]
        unit, box = (math.radians(1) if handle == "rz" else 0.001), self._picture()
        wanted, pulled = sign * size, 0.0

        def at(amount):
            return self.page.evaluate("([name, by]) => handleAt(name, by)", [handle, unit * amount])

        start, near = wait_for(lambda: at(0), 10.0, f"the handle for {way}"), at(1)
        # The handle goes with the tool, so the pointer's path is sighted before it is taken.
        arc = {n: at(n) for n in range(-180, 181, 15)} if handle == "rz" and size > 10 else None
        self.pointer.down(start)
        is_taken = self.page.is_visible("#dragged") and self._dragged()[0] == handle
        for _ in range(20 * is_taken):
            if abs(left := wanted - self._dragged()[1]) < max(0.1, 0.006 * size):
                break
            pulled += min(15.0, max(-15.0, left)) if handle == "rz" else min(60, max(-60, left))
            if arc:
                low = min(165, max(-180, 15 * math.floor(pulled / 15)))
                ends, share = zip(arc[low], arc[low + 15], strict=True), (pulled - low) / 15
            else:
                ends, share = zip(start, near, strict=True), pulled
            to = [a + share * (b - a) for a, b in ends]
            if not all(low < each < high for each, (low, high) in zip(to, box, strict=True)):
                break
            self.pointer.move(to)
            self.page.evaluate("new Promise(requestAnimationFrame)")
        self._wait(lambda: "keep holding" not in self.page.inner_text("#dragged"), 8.0)
        self.rest()
        self.pointer.up()

    def _picture(self):
        box = self.page.locator("#view").bounding_box()
        return [(_MARGIN, box[side] - _MARGIN) for side in ("width", "height")]

    def take_step(self):
        shown = self._read()
        step, moves = shown["#step"], _MOVE.findall(shown["#moves"])
        self.log.append(line := f"{step} {', '.join(map(' '.join, moves))}".strip())
        self._say(line)
        if chosen := re.match(r"Choose (?:the )?(\w+)", step):
            self.press(chosen[1])
            self._wait(lambda: self.step != step, 3.0)
        elif step.startswith("Wait"):
            self._wait(lambda: self.step != step, 10.0)
        elif held := re.match(r"Hold (\w+)", step):
            self.hold(held[1], until=lambda: not self.step.startswith(held[0]))
            self.rest()
        else:
            assert moves, f"the page says only: {step}"
            if "either way" in step or (self.log[-2:-1] == [line] and step.startswith("Lower")):
                self.drag(abs(self._twist), "clockwise" if self._twist > 0 else "anticlockwise")
                self._twist = -math.copysign(abs(self._twist) % 12 + 1.5, self._twist)
            for size, _, way in moves:
                self.drag(float(size), way)

    def work(self, until, most_steps=40):
        for _ in range(most_steps):
            if until():
                return
            self.take_step()
        raise AssertionError("the page's steps lead nowhere:\n" + "\n".join(self.log[-20:]))
