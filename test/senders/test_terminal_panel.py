"""The terminal's panel and keys, joined to the real receiver."""

import io

import pytest
from rich.console import Console

from aim_teleop_ros.link.checklist import Item, paged
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.senders.devices.gamepad import Gamepad
from aim_teleop_ros.senders.devices.keyboard import Key
from aim_teleop_ros.senders.readout import read_out
from aim_teleop_ros.senders.terminal.drawing import Controls, Picture, as_line, draw
from aim_teleop_ros.senders.terminal.key_codes import KeyDecoder
from aim_teleop_ros.senders.terminal.keys import TerminalKeys
from aim_teleop_ros.senders.terminal.scene_watch import SceneWatch
from support.bad_link import BadLink
from support.desk import Desk
from support.harness import Harness


class Terminal(Desk):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.watch = SceneWatch(self.session)
        self.keys = TerminalKeys(self.sender, "ros")
        self.each_cycle.append(lambda now: self.watch.update(now, inserting=True))

    def press(self, key):
        for request in self.keys.requests_of(key, self.harness.now):
            self.sender.submit(request)

    def judge(self, met=0, moved=None):
        """Six goals with names as long as the challenge's."""
        self.harness.converter.view.checklist = paged(
            [
                Item(
                    f"sun_planetary_gear_{n} on a pin",
                    n < met,
                    f"sun_planetary_gear_{n} is {9 if n == moved else 170 + met} mm from pin_1",
                    f"turn it {n} degrees clockwise",
                )
                for n in range(6)
            ],
            f"RoCo score {met} of 6",
        )
        self.wait(3.0)

    def picture(self, device=""):
        readout = read_out(self.sender.view, self.session, "ros", "Press Space")
        question = self.keys.question(self.harness.now)
        return Picture(readout, device, question, self.watch.checklist, self.watch.locks)

    def screen(self, device=(), encoding="utf-8"):
        file = io.TextIOWrapper(io.BytesIO(), encoding)
        console = Console(file=file, width=80, height=24)
        picture = self.picture("Gamepad: X" if device else "")
        console.print(draw(picture, "title", Controls(device, True), console))
        file.seek(0)
        return file.read()


def test_the_checklist_follows_the_part_that_moves_and_goes_on_once_that_is_seated():
    desk = Terminal(link=BadLink(2, loss=0.1, delay=0.02, jitter=0.03, duplication=0.2))
    desk.judge()
    assert "Task: 0 of 6 done; RoCo score 0 of 6" in desk.screen()
    assert "▸ sun_planetary_gear_0" in desk.screen() and "Next: turn it 0 deg" in desk.screen()
    desk.judge(moved=4)
    assert "gear_4 is 9 mm from pin_1" in desk.screen() and "Next: turn it 4 deg" in desk.screen()
    desk.judge(met=2)
    assert "✓ sun_planetary_gear_1" in desk.screen() and "Next: turn it 2 deg" in desk.screen()
    assert "2 of 6 done" in as_line(desk.picture())
    desk.judge(met=6)
    assert "Every goal is met" in desk.screen()
    desk.connected = False
    desk.wait(2.0)
    assert "Task" not in desk.screen()


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
@pytest.mark.parametrize("device", [(), Gamepad.legend])
def test_with_the_checklist_it_still_fits_80_by_24_and_shows_the_stop(device, encoding):
    desk = Terminal()
    desk.judge()
    screen = desk.screen(device, encoding)
    assert len(screen.splitlines()) <= 24
    assert all(each in screen for each in ("STOP; C clears", "fresh scene", "gear_5 on a pin"))


def test_the_scenes_words_stay_text():
    desk = Terminal()
    desk.harness.converter.view.checklist = paged([Item("[red]a\x1b[2J", False)], "[/x]")
    desk.wait(0.5)
    assert "[red]a?[2J" in desk.screen() and "[/x]" in desk.screen()


def test_insert_names_its_fixture_and_the_distance_from_it_or_says_that_it_has_none():
    tool = Harness().tool()
    pin = Fixture("pin", "world", tuple(tool[:3, 3] + 0.012 * tool[:3, 0]), tuple(tool[:3, 2]))
    desk, seen = Terminal(Harness(fixtures=[pin])), []
    desk.tap("m")
    desk.each_cycle.append(lambda _: seen.append((desk.watch.locks or {}).get("L")))
    for key in ("tab", "m", "space"):
        desk.tap(key)
    assert 0.002 < max(lock.offset for lock in seen if lock) <= 0.0121
    assert "Left: locked to pin, 0.0 mm from its axis" in desk.screen()
    assert "Right: no fixture within 2 cm" in desk.screen()


def test_only_n_and_then_a_y_in_its_own_time_ask_for_a_fresh_scene():
    desk, resets = Terminal(), []
    desk.harness.receiver.scene_resets.start = lambda r: resets.append(r.finish("as it began"))
    for slips, pause in (("y", 1), ("nnn", 1), ("nwy", 1), ("ny", 0.05), ("ny", 6), ("ncy", 1)):
        for key in (*slips, "g"):
            desk.tap(key, then=pause)
    desk.tap("n")
    assert not resets and "Start again with a fresh scene?" in desk.screen()
    desk.tap("y", 5)
    assert len(resets) == 1 and "Fresh scene: as it began" in desk.screen()


def test_a_key_that_is_held_through_tab_moves_the_other_arm_only_once_pressed_again():
    desk = Terminal()
    desk.tap("space")
    right = desk.tool("R")
    desk.tap("e", 5, then=0)
    desk.tap("tab", then=0)
    desk.tap("e", 20)
    assert desk.moved(right, "R") == pytest.approx([0] * 6, abs=0.05)
    desk.tap("e")
    assert desk.moved(right, "R")[2] == pytest.approx(5, abs=0.05)


def test_a_robot_with_one_arm_has_no_left_and_no_other_arm():
    desk = Terminal(Harness(robot="so101"))
    for key in ("space", "e", "e"):
        desk.tap(key)
    desk.tap("h", then=0.1)
    screen = desk.screen()
    assert "▸ Arm" in screen and "The arm is" in screen
    assert not any(each in screen for each in ("Left", "other arm", "both"))


@pytest.mark.parametrize(
    ("typed", "keys", "remark"),
    [
        ("цфывЙ", "wasdQ", "Russian"),
        ("ςασδ;Σ", "wasdqΣ", "Greek"),
        ("שדג'/", "asdwq", "Hebrew"),
        ("αw;/'", "aw;/'", ""),  # noqa: RUF001
        ("ไ", "ไ", "switch to a Latin layout"),
    ],
)
def test_keys_on_another_alphabets_layout_act_by_their_place_or_say_so(typed, keys, remark):
    decoder = KeyDecoder()
    assert decoder.feed(typed, 0.0) == [Key(key.lower(), key.isupper()) for key in keys]
    assert remark in decoder.layout.remark and bool(remark) == bool(decoder.layout.remark)


def test_a_held_link_key_links_once_and_the_panel_shows_it_beside_the_torso():
    desk = Terminal()
    assert "hands unlinked (=)   torso hold, still (1 2 up, down; 3 4 turn)" in desk.screen()
    desk.tap("=", then=0.5)  # The key then begins to repeat.
    desk.tap("=", 5, then=0)
    assert "LINKED" in desk.screen()
