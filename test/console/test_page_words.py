"""What the page is given to say of the arms, the link and the twin."""

import json
import re

import pytest

from aim_teleop_ros.console.anatomy import Anatomy
from aim_teleop_ros.console.cell import Cell, Diagnosis
from aim_teleop_ros.console.report import Reporter
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import INGRESS
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.model import Scene
from support.follower_arm import FollowerArm
from support.follower_cell import FollowerCell
from support.harness import Harness
from support.pages import Pages


def words(shown):
    parts = (*shown["headline"].values(), shown["notice"], shown["warning"], *shown["halts"])
    return " | ".join(parts)


def test_a_halt_names_the_joint_and_is_shown_after_letting_go_until_the_arm_moves_on():
    pages = Pages(Harness(start={"left_arm_joint6": 2.7}))
    axis = pages.tool()[:3, 2]
    pages.drag("a", 1.0, turn=list(0.3 * axis))
    [halt] = pages.shown()["halts"]
    assert halt.startswith("Left arm is held up: the wrist (joint 6) is at its upper limit")
    culprits = pages.shown()["culprits"]
    assert "left_arm_link6" in culprits["bodies"]
    assert culprits["joints"][0][:3] == pytest.approx(
        (pages.tool() @ (0, 0, -0.09, 1))[:3], abs=1e-3
    )
    pages.ask("a", "clutch", 1.0, held=False)
    assert pages.shown()["halts"] == [halt.replace("is held up", "was held up")]
    pages.drag("a", 1.0, turn=list(-0.3 * axis))
    assert pages.shown()["halts"] == [] and pages.shown()["culprits"]["bodies"] == []


def test_a_halt_at_an_obstacle_says_which_part_of_the_arm_and_points_at_both(tmp_path):
    (scene := tmp_path / "scene.yaml").write_text(
        "obstacles: [{name: crate, box: [0.3, 0.3, 0.1], xyz: [0.7, 0.37, 0.95]}]"
    )
    pages = Pages(Harness(scene=str(scene)), str(scene))
    pages.drag("a", 2.0, by=[0, 0, -0.2])
    shown = pages.shown()
    assert re.search("the (hand|gripper) is too near crate", shown["halts"][0])
    link, obstacle = shown["culprits"]["bodies"]
    assert {link, obstacle} <= pages.cell.drawing()["bodies"].keys()
    assert link.startswith("left_") and obstacle == "crate"


@pytest.mark.parametrize(
    ("robot", "raw", "plain"),
    [
        ("r1", "left_arm_joint3 is at its limit", "the elbow (joint 3) is at its limit"),
        (
            "r1",
            "left_arm_link2 is too near torso_link4",
            "the upper arm is too near the robot's body",
        ),
        ("r1", "left_arm_link3 and right_arm_link6", "the forearm and the right arm's hand"),
        ("so101", "shoulder_pan and wrist_roll", "the shoulder (joint 1) and the wrist (joint 5)"),
        ("so101", "elbow_flex; open the gripper", "the elbow (joint 3); open the gripper"),
        ("so101", "/data/gripper.yaml is empty", "/data/gripper.yaml is empty"),
    ],
)
def test_links_and_joints_get_everyday_names_on_any_robot(robot, raw, plain):
    assert Anatomy(load_robot(robot), Scene()).plain(raw, "L") == plain


def test_the_link_card_gives_refusals_in_words_and_drops_old_advice():
    pages, last = Pages(), {"sender": "127.0.0.1:9", "reason": "release_clutch", "detail": "any"}
    values = {"refused.not_owner": "7", "refused.release_clutch": "2"}
    values |= {f"last_refusal.{key}": value for key, value in last.items()}

    def card(level):
        pages.cell.diagnoses = {INGRESS: Diagnosis(level, "", values, pages.harness.now)}
        return pages.shown()["link"]

    assert card(1)["reasons"].startswith("7 sent while another sender drove, 2 sent before")
    assert card(0)["refusal"].endswith("let go, then take hold again")
    assert "_" not in card(0)["reasons"] + card(0)["refusal"]
    pages.wait(7.0)
    assert card(0)["refusal"] == "" and card(0)["reasons"]


class TestWithAScript:
    @staticmethod
    def running(ending=()):
        def script(context):
            yield from context.engage()
            yield from context.hold(2.0)
            yield from ending

        pages = Pages(script=script)
        pages.ask("a", "clutch", held=True)
        pages.ask("a", "press", key="t")
        return pages

    def test_it_goes_on_when_the_space_bar_that_was_held_at_its_start_is_let_go(self):
        pages = self.running()
        pages.ask("a", "clutch", held=False)
        assert pages.shown()["scripted"] and pages.harness.state == "tracking"
        pages.ask("a", "press", key="t")
        assert not pages.shown()["clutch"] and pages.harness.state != "tracking"

    def test_taking_over_offers_to_hand_back(self):
        pages = self.running()
        assert not pages.shown()["can_hand_back"]
        pages.ask("a", "clutch", held=True)
        assert pages.shown()["can_hand_back"] and not pages.shown()["scripted"]

    def test_the_reason_for_its_failure_stays_until_the_operator_drives_again(self):
        def dies():
            raise TeleopError("the policy server has closed the connection")
            yield

        pages = self.running(dies())
        pages.stay("a", 12.0)
        assert "server has closed" in pages.shown()["notice"]
        pages.ask("a", "clutch", held=True)
        assert not pages.shown()["notice"]


def test_an_arm_that_plans_its_way_is_not_said_to_be_held_up():
    pages, seen = Pages(), set()
    pages.ask("a", "clutch", held=True)
    pages.ask("a", "press", 0, key="v")
    for _ in range(60):
        pages.ask("a", "alive", 0.01)
        seen.add(pages.harness.converter.status().arms["L"].travel)
        assert not pages.shown()["halts"]
    assert "planning" in seen


def test_no_message_speaks_of_a_clutch():
    pages = Pages()
    pages.shown()
    pages.ask("a", "press", key="w")
    said = words(pages.shown())
    assert "only while Space is held" in said
    other = pages.harness.another()
    other.stream(0.1, clutch=0)
    said += words(pages.shown())
    other.stream(0.1)
    pages.each_cycle.append(lambda _: other.send())
    pages.ask("a", "clutch", 0, held=True)
    pages.stay("a", 1.0)
    assert "another sender has the arms" in pages.shown()["notice"]
    said += words(pages.shown())
    pages.ask("a", "fresh", 0.5)
    assert "is driving" in pages.shown()["notice"]
    assert "clutch" not in said + words(pages.shown())


def test_down_says_that_it_leaves_insert():
    pages = Pages()
    pages.ask("a", "select", arm="L", mode="insert")
    pages.ask("a", "clutch", 0, held=True)
    pages.ask("a", "press", 0, key="v")
    pages.stay("a", 1.0)
    assert "Insert is off" in pages.shown()["notice"]


def test_a_watching_page_gets_none_of_the_drivers_words():
    pages = Pages()
    pages.drag("a", 0.5, by=[0, 0, 0.01])
    pages.ask("a", "press", 0.1, key="backspace")
    pages.stay("a", 0.3)
    assert "Following you" in (said := words(pages.shown("a"))) and "Reset" in said
    assert pages.shown("b")["headline"]["title"] == "Following another page"
    assert not pages.shown("b")["notice"]
    pages.ask("a", "leave", 0.1)
    pages.stay("b", 0.2)
    assert "lost the focus" in pages.shown("a")["notice"]
    assert not pages.shown("b")["notice"]


def test_another_sender_is_named_by_the_id_that_it_knows_itself_by():
    pages = Pages()
    pages.harness.another(session_id="c0ffee00").stream(0.1)
    assert pages.shown()["link"]["owner"] == "c0ffee00"


def test_the_only_arm_is_not_called_left():
    pages = Pages(Harness(robot="so101"))
    pages.drag("a", 0.5, by=[0, 0, 0.02])
    pages.ask("a", "press", 0, key="h")
    said = ""
    for _ in range(20):
        pages.stay("a", 0.1)
        said += words(pages.shown())
    assert "The arm has arrived" in said and "left" not in said.lower()
    assert [arm["name"] for arm in pages.shown()["arms"]] == ["Arm"]


def test_a_follower_with_a_hot_servo_is_paused_and_not_missing():
    cell = FollowerCell(arm := FollowerArm())
    cell.robot, cell.command = cell.converter.robot, cell.converter.robot.home
    pages = Pages(cell)
    arm.servos["elbow_flex"]["temperature"] = 66
    pages.stay("a", 1.0)
    headline = pages.shown()["headline"]
    assert headline["title"] == "Paused" and "is at 66 C" in headline["detail"]


@pytest.mark.parametrize(("level", "tone"), [(0, "good"), (1, "warn")])
def test_the_twins_banner_is_green_only_while_no_servo_is_hot(level, tone):
    cell = Cell(None, has_twin=True)
    cell.diagnoses = {
        "iot_twin: telemetry": Diagnosis(0, "live", {}, 0.0),
        "iot_twin: elbow_flex": Diagnosis(level, "hot: 68 C" if level else "ok", {}, 0.0),
    }
    headline = Reporter(cell, None, "ros").report(cell.poses(), 0.1)["headline"]
    assert headline["tone"] == tone
    assert ("elbow_flex is hot: 68 C" in headline["detail"]) == bool(level)


class TestFreshScene:
    @pytest.fixture
    def pages(self):
        pages = Pages()
        pages.resets = []
        pages.harness.receiver.scene_resets.start = lambda reset: (
            pages.resets.append(reset),
            reset.finish("as it began"),
        )
        return pages

    def test_it_ends_a_drag_and_leaves_insert(self, pages):
        pages.ask("a", "select", arm="L", mode="insert")
        pages.drag("a", 0.4, by=[0, 0, 0.2])
        pages.ask("a", "fresh", 0)
        pages.stay("a", 1.0)
        shown = pages.shown()
        assert (len(pages.resets), shown["notice"]) == (1, "Fresh scene: as it began")
        assert (shown["clutch"], shown["arms"][0]["mode"]) == (False, "free")

    def test_a_watching_page_cannot_take_it_from_under_the_driver(self, pages):
        pages.drag("a", 0.2)
        pages.ask("b", "fresh", 0.2)
        assert not pages.resets and pages.harness.state == "tracking"

    def test_during_a_stop_it_says_to_clear_that_first(self, pages):
        pages.ask("a", "press", key="escape")
        pages.ask("a", "fresh")
        assert not pages.resets and "clear it first" in pages.shown()["notice"]


def test_a_parts_opacity_reaches_the_page():
    drawing = json.loads(json.dumps(Pages(scene="gearbox_full").cell.drawing()))
    assert {shape["rgba"][3] for shape in drawing["bodies"]["ring"]} == {1.0, 0.3}
