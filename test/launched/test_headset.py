"""The launched robot, driven through the WebXR page by an emulated Quest 3."""

import io
import math

import numpy as np
import pygame
import pytest
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage
from websockets.exceptions import InvalidStatus

from support.browser import chromium
from support.desk import motion
from support.harness import moved
from support.headset import Visitor, newest_code, paired
from support.isolation import free_port
from support.makers import matrix
from support.operated import operated
from support.waiting import wait_for

STILL = pytest.approx([0] * 6, abs=0.3)
ARMS = {"left": "L", "right": "R"}


@pytest.fixture(scope="module")
def robot():
    with operated(headset="true", headset_port=(port := free_port())) as robot:
        robot.headset_port = port
        yield robot


@pytest.fixture(scope="module")
def worn(robot):
    with chromium() as browser, paired(browser, robot.process, robot.headset_port) as headset:
        headset.enter()
        yield headset
        assert headset.page.errors == []


@pytest.fixture
def wearer(robot, worn):
    yield (wearer := Wearer(robot, worn))
    worn.do("device.primaryInputMode = 'controller'")
    for side in ARMS:
        wearer.clutch(side, False)
    robot.rest()


class Wearer:
    """A machine that stalls looks like a lost link, which releases. The wearer then tries again."""

    def __init__(self, robot, headset):
        self.robot, self.headset = robot, headset

    def clutch(self, side, is_closed):
        self.headset.do(f"device.hands.{side}.poseId = '{'point' if is_closed else 'default'}'")
        self.headset.button(side, "squeeze", int(is_closed))

    def engage(self, side):
        def takes():
            for is_closed in (False, True) if self.robot.status.state != "tracking" else ():
                self.clutch(side, is_closed)
            self.robot.rest()
            return self.robot.status.state == "tracking"

        wait_for(takes, what=lambda: self.headset.words)

    def effect_of(self, side, **carried):
        for _ in range(5):
            self.engage(side)
            before = self.robot.tool(ARMS[side])
            self.headset.carry(side, **carried)
            self.robot.rest()
            if self.robot.status.state == "tracking":
                break
        return self.robot.moved(before, ARMS[side])

    def lead(self, goal):
        """The left tool, to that 4 x 4 pose."""
        for _ in range(8):
            (x, y, z), turn = np.split(np.array(motion(self.robot.tool(), goal)), 2)
            if (angle := np.linalg.norm(turn)) < 0.5 and math.hypot(x, y, z) < 0.7:
                return
            axis = np.array([-turn[1], turn[2], -turn[0]]) / angle
            self.effect_of("left", by=(-y, z, -x), axis=axis, angle=math.radians(angle))
        raise AssertionError(f"it is {motion(self.robot.tool(), goal)} short: {self.headset.words}")


def test_each_eye_is_drawn_the_parts_from_its_own_place(worn):
    worn.do("device.quaternion.set(-0.34, 0, 0, 0.94); window.draws = true")
    picture = pygame.surfarray.array3d(pygame.image.load(io.BytesIO(worn.page.screenshot())))
    worn.do("window.draws = false; device.quaternion.set(0, 0, 0, 1)")

    def across(eye, channel):
        """Where the gear is whose colour is mostly of that channel."""
        is_gear = eye[..., channel] > 1.4 * np.delete(eye, channel, axis=2).max(axis=2) + 10
        is_gear[: len(eye) // 3] = False
        return np.median(np.nonzero(is_gear)[1])

    left, right = np.split(picture.swapaxes(0, 1).astype(float), 2, axis=1)
    assert (
        across(left, 1) < 80 < across(left, 0)
    )  # Green lies to the robot's left, and red to its right.
    assert 2 < across(left, 1) - across(right, 1) < 15
    worn.shows("gear_3 to be")


def test_each_axis_and_each_turn_of_a_controller_is_its_own_tools(wearer, robot):
    left = robot.tool("L")
    for xr, world in [((1, 0, 0), (0, -1, 0)), ((0, -1, 0), (0, 0, -1)), ((0, 0, 1), (-1, 0, 0))]:
        along = wearer.effect_of("right", by=np.multiply(xr, 20).tolist())
        assert along == pytest.approx([*np.multiply(world, 20), 0, 0, 0], abs=0.3)
        # The grip is not at the controller's own origin, so a turn shifts it too.
        about = wearer.effect_of("right", axis=xr, angle=math.radians(8))
        assert about[3:] == pytest.approx(np.multiply(world, 8), abs=0.3)
    assert robot.moved(left) == STILL


def test_a_bare_hand_moves_the_tool_while_its_fingers_are_curled_and_touches_the_panel(
    wearer, robot
):
    headset = wearer.headset
    headset.do("device.primaryInputMode = 'hand'")
    assert wearer.effect_of("left", by=(10, -20, 15)) == pytest.approx(
        [-15, -10, -20, 0, 0, 0], abs=0.3
    )
    headset.do("input('left').updatePinchValue(0.3)")
    wearer.clutch("left", False)
    headset.do("input('left').updatePinchValue(0)")
    robot.reaches("released", "timed_out")
    robot.rest()
    before = robot.tool()
    headset.carry("left", (0, -50, 0))
    assert robot.moved(before) == STILL

    def touch(x):
        """The buttons are in a row, at the height of the eyes and 52 cm ahead."""
        headset.do(f"await touch('right', [{x}, 1.595, -0.52])")

    touch(-0.165)
    robot.reaches("estopped")
    touch(-0.055)
    robot.reaches("released", "timed_out")
    touch(0.5)


@pytest.mark.parametrize(
    ("lose", "regain", "words"),
    [
        ("device.recenter()", "", "the view was recentred"),
        *(
            (
                f"device.updateVisibilityState('{how}')",
                "device.updateVisibilityState('visible')",
                "menu",
            )
            for how in ("visible-blurred", "hidden")
        ),
        ("input('left').connected = false", "input('left').connected = true", "left hand is not"),
        ("window.guesses = true", "window.guesses = false", "left hand is not"),
        ("sockets.at(-1).close()", "", ""),
    ],
    ids=["recentred", "a menu", "hidden", "a lost hand", "a guessed place", "a lost socket"],
)
def test_each_way_of_losing_tracking_releases_with_no_jump(wearer, robot, lose, regain, words):
    headset = wearer.headset
    wearer.engage("left")
    before = robot.tool()
    headset.page.evaluate(f"() => {{ {lose}; input('left').position.y -= 0.03; }}")
    robot.reaches("released", "timed_out")
    headset.do(regain)
    wait_for(lambda: headset.page.evaluate("sockets.at(-1).readyState") == 1)
    headset.carry("left", (0, 30, 0))
    robot.rest()
    assert robot.status.state != "tracking" and robot.moved(before) == STILL
    assert words in headset.words or any(word in headset.words for word in ("held up", "answering"))
    assert wearer.effect_of("left", by=(0, -5, 0)) == pytest.approx([0, 0, -5, 0, 0, 0], abs=0.3)


def test_forward_is_the_way_that_the_user_faces_on_entering_either_view(wearer):
    headset = wearer.headset
    for view, turn, ahead in [
        ("floor", "0, 0.7071, 0, 0.7071", (-10, 0, 0)),
        ("head", "0, 0, 0, 1", (0, 0, -10)),
    ]:
        wearer.clutch("left", False)
        headset.page.evaluate(f"device.activeSession.end(); device.quaternion.set({turn})")
        headset.enter(view)
        assert wearer.effect_of("left", by=ahead) == pytest.approx([10, 0, 0, 0, 0, 0], abs=0.3)


def test_a_controller_seats_a_gear_feels_the_contact_and_sends_the_arm_home(wearer, robot):
    def gear():
        frames = (each for message in tf[::-1] for each in message.transforms)
        found = next(each.transform for each in frames if each.child_frame_id == "gear_2")
        return np.array([found.translation.x, found.translation.y, found.translation.z])

    def pointing_down(at, yaw):
        return matrix(at, Rotation.from_euler("xyz", [math.pi, 0, yaw]).as_quat(scalar_first=True))

    headset, pin = wearer.headset, np.array([0.6 - 0.046765, 0.027, 0.9])
    grasp = pointing_down((0.58, 0.20, 0.914), -1.0)
    wearer.lead(moved(grasp, (0, 0, 0.07)))
    wearer.lead(grasp)
    headset.button("left", "trigger", 1)
    headset.shows("holding gear_2")
    wearer.lead(moved(grasp, (0, 0, 0.06)))
    wearer.lead(pointing_down(np.add(pin, (0, 0, 0.06)), -0.5))
    headset.press("right", "a-button")
    headset.shows("Left arm: insert")
    headset.do(
        "input('left').inputSource.gamepad.hapticActuators[0].pulse = (power) => { window.felt = power; }"
    )
    wait_for(
        lambda: (
            wearer.effect_of("left", by=(0, -15, 0)) is None
            or "contact" in robot.status.arms[0].clamped
        )
    )
    headset.page.wait_for_function("() => window.felt > 0.5")
    headset.button("left", "trigger", 0)
    headset.shows("✓ gear_2")
    tf = robot.probe.collect(TFMessage, "/tf", 1)
    wait_for(lambda: len(tf) > 10)
    robot.probe.drop(list(robot.probe.subscriptions)[-1])
    assert np.abs(gear() - pin) == pytest.approx([0, 0, 0.0103], abs=0.002)

    headset.press("left", "x-button")
    headset.shows("precision")
    headset.press("left", "x-button")
    wait_for(lambda: robot.joints["left_gripper_axis1"] > 0.039)
    wearer.clutch("left", False)
    wearer.engage("left")
    headset.press("left", "thumbstick")
    robot.arrives(robot.home(), [0] * 6, within=1.5)
    headset.press("left", "y-button")
    headset.shows("Emergency stop")
    headset.button("right", "a-button", 1)
    robot.reaches("released", "timed_out")


def test_an_unpaired_device_a_used_code_and_another_origin_can_neither_drive_nor_watch(robot):
    def watches(origin, cookie):
        try:
            with visitor.connect(origin, cookie) as live:
                return "scene" in live.recv(30)
        except InvalidStatus:
            return False

    visitor, code = Visitor(robot.headset_port), newest_code(robot.process)
    ask, own, other = visitor.ask, visitor.origin, "https://localhost:1"
    assert b"Pair this device" in ask("/")[1]
    assert {ask(path)[0] for path in ("/index.html", "/meshes/any", "/three/index.js")} == {403}
    assert ask("/pair", code, origin=other)[0] == ask("/pair", code)[0] == 403
    status, _, cookie = ask("/pair", code, origin=own)
    assert status == 204 and "HttpOnly" in cookie and "Secure" in cookie
    cookie = cookie.partition(";")[0]
    assert watches(own, cookie)
    assert not any(
        watches(*each) for each in [(own, ""), (own, f"{cookie}x"), (other, cookie), (None, cookie)]
    )
    assert ask("/pair", code, origin=own)[::2] == (403, "")
    wait_for(lambda: ask("/pair", "00000000", origin=own)[0] == 429, 10.0)
