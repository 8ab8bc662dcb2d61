"""In headless Chromium: someone new to the console, with a mouse and keys, and on a tablet."""

import numpy as np
import pytest
from playwright.sync_api import expect
from tf2_msgs.msg import TFMessage

from aim_teleop_ros.geometry.messages import from_transform_message
from support.browser import chromium, console_page
from support.gearbox import PINS, millimetres
from support.operated import operated
from support.page_operator import Finger, PageOperator, middle
from support.waiting import wait_for

# What a page asks for does not depend on how busy the machine is, as what comes of it may.
NOTE_REQUESTS = """() => {
  const send = WebSocket.prototype.send;
  window.asked = [];
  WebSocket.prototype.send = function (text) {
    if (!text.includes("alive")) asked.push(JSON.parse(text));
    send.call(this, text);
  };
}"""
GREEN_AT = """([x, y]) => {
  const canvas = document.querySelector("#view canvas");
  const small = new OffscreenCanvas(8, 8).getContext("2d");
  const scale = canvas.width / canvas.clientWidth;
  small.drawImage(canvas, scale * (x - 14), scale * (y - 14), scale * 28, scale * 28, 0, 0, 8, 8);
  const { data } = small.getImageData(0, 0, 8, 8);
  return data.filter((red, at) => at % 4 === 0 && data[at + 1] > red + 40).length / 64;
}"""
CARDS_FOR_ONE_ARM = """async () => {
  const socket = new WebSocket(`ws://${location.host}/live`);
  const state = JSON.parse((await new Promise((done) => (socket.onmessage = done))).data);
  socket.close();
  (await import("./panel.js")).showPanel({ ...state, arms: state.arms.slice(0, 1) });
  return [...document.querySelectorAll(".arm")].map((card) => card.id);
}"""
# In one task, or a busy machine would give the tool the time to get there.
LET_GO_AT_ONCE = """() => addEventListener("pointermove", function letGo({ pointerId, buttons }) {
  if (!buttons) return;
  removeEventListener("pointermove", letGo);
  window.dragLabel = document.getElementById("dragged").textContent;
  document.getElementById("view").dispatchEvent(new PointerEvent("pointerup", { pointerId }));
})"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def robot():
    with operated(console="true") as robot:
        robot.process.wait_for_output(f"http://localhost:{robot.console_port}")
        yield robot


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def asked(page):
    """Since the last call."""
    return page.evaluate("asked.splice(0)")


def handle(page, name, amount=0.0):
    return page.evaluate("([name, amount]) => handleAt(name, amount)", [name, amount])


def tool_pixel(page):
    return np.mean([handle(page, "rz", angle) for angle in (0.0, np.pi)], axis=0)


def parts_on_tf(probe):
    heard = []
    listener = probe.create_subscription(TFMessage, "/tf", heard.append, 100)

    def found():
        poses = {t.child_frame_id: t.transform for each in list(heard) for t in each.transforms}
        return "gear_3" in poses and poses

    poses = wait_for(found)
    probe.drop(listener)
    return {name: from_transform_message(poses[name]) for name in ("carrier", "gear_1", "gear_2")}


class TestWithMouseAndKeys:
    @pytest.fixture(scope="class")
    @staticmethod
    def page(browser, robot):
        with console_page(browser, robot.console_port, (1000, 640)) as page:
            page.evaluate(NOTE_REQUESTS)
            yield page
            assert not page.errors

    def test_in_the_first_view_left_is_to_the_left_and_no_arrow_lies_on_another(self, page):
        for side in ("Right", "Left"):
            PageOperator(page).press(side)
            expect(page.locator(".active .name")).to_have_text(f"{side} arm")
            across, down = np.subtract(handle(page, "y", 0.1), handle(page, "y"))
            assert -across > abs(down)
            assert np.hypot(*np.subtract(handle(page, "x"), handle(page, "z"))) > 24

    def test_a_robot_with_one_arm_that_takes_the_port_leaves_no_card_for_a_second(self, page):
        assert page.evaluate(CARDS_FOR_ONE_ARM) == ["arm-L"]

    @pytest.mark.timeout(600)  # It is some 20 steps, each at the pace of the machine.
    def test_a_gear_is_seated_by_reading_the_page_another_dropped_and_the_scene_made_fresh(
        self, page, robot
    ):
        start, operator = parts_on_tf(robot.probe), PageOperator(page)
        expect(page.locator("#count")).to_have_text("0 of 3 done")
        operator.work(lambda: operator.done == 1 and not operator.step.startswith("Hold Open"))
        x, y, z = millimetres(parts_on_tf(robot.probe), "gear_1")
        assert min(np.hypot(x - a, y - b) for a, b in PINS) < 2 and z < 12

        operator.work(lambda: "Holding gear_2" in page.inner_text(".active"))
        operator.work(lambda: not operator.step.startswith("Lift"))
        expect(page.locator(".active .height")).to_contain_text("mm over table")
        assert parts_on_tf(robot.probe)["gear_2"].p[2] > start["gear_2"].p[2] + 0.02
        operator.press("Top")
        wait_for(
            lambda: page.evaluate(GREEN_AT, list(tool_pixel(page))) > 0.4, what="it from above"
        )

        def has_dropped_it():
            operator.hold("Open", until=lambda: "Holding nothing" in page.inner_text(".active"))
            return parts_on_tf(robot.probe)["gear_2"].p[2] < start["gear_2"].p[2] + 0.01

        wait_for(has_dropped_it)
        expect(page.locator(".active .held")).to_have_text("Holding nothing")

        asked(page)
        page.evaluate("[1, 2].forEach(() => document.getElementById('fresh').click())")
        assert not asked(page), "a double click threw the work away"

        def is_fresh():
            page.wait_for_timeout(700)
            page.click("#fresh")
            return {"type": "fresh"} in asked(page)

        wait_for(is_fresh)
        expect(page.locator("#count")).to_have_text("0 of 3 done")
        for name, pose in parts_on_tf(robot.probe).items():
            assert pose.distance_to(start[name]) < 1e-3
        for arm in "LR":
            robot.arrives(robot.home(arm), [0] * 6, arm)

    def test_the_tool_view_follows_the_active_arm_and_a_quick_drag_can_be_gone_on_with(
        self, page, robot
    ):
        operator, centre = PageOperator(page), middle(page.locator("#view"))
        operator.press("Tool")
        for side in ("Right", "Left"):
            operator.press(side)
            expect(page.locator(".active .name")).to_have_text(f"{side} arm")
            assert tool_pixel(page) == pytest.approx(centre, abs=50)
        before, buttons = robot.tool(), page.locator("#actions, .segments")
        places = [each.bounding_box() for each in buttons.all()]
        grab, drop = (handle(page, "z", each) for each in (0.0, -0.12))
        page.evaluate(LET_GO_AT_ONCE)
        operator.pointer.down(grab)
        operator.pointer.move(drop)
        operator.pointer.up()
        assert page.evaluate("dragLabel") == "120 mm down, keep holding"
        expect(page.locator("#go-on")).to_contain_text("mm down")

        def has_gone_on():
            operator.hold("Go on", until=lambda: "it is there" in page.inner_text("#go-on"))
            return not page.is_visible("#go-on")

        wait_for(has_gone_on)
        robot.arrives(before, [0, 0, -120, 0, 0, 0], within=5)
        wait_for(lambda: tool_pixel(page) == pytest.approx(centre, abs=50))
        assert [each.bounding_box() for each in buttons.all()] == places

    def test_the_top_view_has_an_arrow_for_up_and_down(self, page, robot):
        operator, before = PageOperator(page), robot.tool()
        operator.press("Top")
        operator.drag(30.0, "up")
        while page.is_visible("#go-on"):
            operator.hold("Go on", until=lambda: "it is there" in page.inner_text("#go-on"))
        robot.arrives(before, [0, 0, 30, 0, 0, 0], within=5)
        operator.press("Tool")

    def test_a_short_drag_that_is_let_go_before_the_tool_moves_can_be_gone_on_with(self, page):
        PageOperator(page).rest()
        grab, drop = (handle(page, "z", each) for each in (0.0, 0.003))
        page.evaluate(LET_GO_AT_ONCE)
        pointer = PageOperator(page).pointer
        pointer.down(grab)
        pointer.move(drop)
        pointer.up()
        assert page.evaluate("dragLabel").endswith("mm up, keep holding")
        expect(page.locator("#go-on")).to_contain_text("mm up")

    def test_rotate_offers_no_arrows(self, page):
        PageOperator(page).press("Rotate")
        wait_for(lambda: not any(handle(page, name) for name in "xyz"))
        PageOperator(page).press("Free")
        wait_for(lambda: handle(page, "z"))

    def test_a_click_or_enter_on_a_button_that_must_be_held_says_so(self, page):
        def says_so(name, press):
            press(PageOperator(page).button(name))
            return page.inner_text("#hint").startswith(f"Keep holding {name}")

        wait_for(lambda: says_so("Home", lambda button: button.click()))
        wait_for(lambda: says_so("Open", lambda button: button.press("Enter")))

    def test_a_right_drag_opens_no_menu_which_would_take_the_focus(self, page):
        page.evaluate("addEventListener('contextmenu', (e) => window.menu = !e.defaultPrevented)")
        page.mouse.click(300, 500, button="right")
        assert page.evaluate("window.menu") is False

    def test_keys_work_on_a_cyrillic_layout_and_one_held_through_tab_stops(self, page):
        def key(kind, **event):
            page.evaluate("([kind, e]) => dispatchEvent(new KeyboardEvent(kind, e))", [kind, event])

        asked(page)
        key("keydown", key="ц", code="KeyW")
        wait_for(lambda: page.evaluate("asked.filter((each) => each.key === 'w').length > 2"))
        page.keyboard.press("Tab")
        expect(page.locator(".active .name")).to_have_text("Right arm")
        page.wait_for_timeout(200)
        key("keyup", key="ц", code="KeyW")
        assert asked(page)[-1]["key"] == "tab"


def test_on_a_tablet_it_fits_fingers_speaks_of_no_keys_and_a_second_finger_ends_no_drag(
    browser, robot
):
    with console_page(browser, robot.console_port, (768, 900), touch=True) as page:
        page.evaluate(NOTE_REQUESTS)
        assert (
            min(each.bounding_box()["height"] for each in page.locator("button:visible").all())
            >= 44
        )
        assert not page.locator("kbd:visible").count()
        assert "Space" not in page.inner_text("body")
        gaps = page.evaluate(
            """() => {
              const words = [...document.querySelectorAll("#arm-L :is(dt, dd)")].slice(0, 3).map((each) => {
                const range = new Range();
                range.selectNodeContents(each);
                return range.getBoundingClientRect();
              });
              return [words[1].left - words[0].right, words[2].left - words[1].right];
            }"""
        )
        assert 0 < gaps[0] < gaps[1] / 2, "a value is no nearer to its own label than to the next"
        finger = Finger(page)
        finger.down(handle(page, "z"))
        finger.tap_with_another((380, 300))
        finger.move(handle(page, "z", 0.02))
        wait_for(lambda: page.evaluate("asked.some((each) => each.type === 'drag')"))
        assert {"type": "clutch", "held": False} not in asked(page)
        finger.up()
        wait_for(lambda: {"type": "clutch", "held": False} in asked(page))
        assert not page.errors
