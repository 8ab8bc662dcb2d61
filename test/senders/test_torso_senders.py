"""An operator moves the torso, through the real receiver."""

import math

import numpy as np
import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from support.desk import Desk, motion
from support.harness import DT, Harness


def torso(desk):
    return desk.harness.reference.pose("torso_link4", desk.harness.command)


def engaged(**options):
    desk = Desk(**options)
    desk.tap("space", then=0.3)
    return desk


def hold(desk, seconds, **speeds):
    for _ in range(round(seconds / DT)):
        desk.sender.move_torso(**speeds)
        desk.wait(DT)


def furthest(desk, arm):
    """The tool's greatest distance from where it was at the mark, in mm."""
    path = desk.harness.path(arm)[:, :3, 3]
    return 1e3 * np.linalg.norm(path - path[0], axis=1).max()


@pytest.mark.parametrize(("key", "axis", "sign"), [(1, 2, 1), (2, 2, -1), (3, 5, 1), (4, 5, -1)])
def test_each_key_moves_the_torso_its_own_way_while_the_tools_stay_still(key, axis, sign):
    desk = engaged()
    before = torso(desk)
    desk.tap(str(key), 8, then=0.6)
    assert sign * motion(before, torso(desk))[axis] > 3
    assert furthest(desk, "L") < 2 and furthest(desk, "R") < 2
    assert desk.sender.torso == "still"


def test_a_script_lowers_the_torso_within_its_share_of_the_makers_speed():
    def script(context):
        yield from context.engage()
        yield from context.move_torso(1.0, lift=-0.25)
        yield from context.hold(0.3)

    desk = Desk(script=script)
    before = torso(desk)
    desk.tap("t", then=2.2)
    assert -50.5 < motion(before, torso(desk))[2] < -30  # The top speed is 0.2 m/s.


def test_nothing_is_asked_of_the_torso_without_the_clutch_or_after_the_last_call():
    desk = Desk()
    hold(desk, 0.1, lift=-1)
    desk.tap("space", then=0.3)
    assert not any("torso_lift" in packet for packet in desk.sent)
    hold(desk, DT, lift=-1)
    desk.wait(DT)
    assert [packet.get("torso_lift") for packet in desk.sent[-2:]] == [-1, None]


def test_the_torso_brakes_when_answers_stop_although_packets_still_arrive():
    desk = engaged()
    desk.session.receive = lambda datagram, now: None
    hold(desk, 0.5, turn=0.2)
    assert desk.sender.clutch and desk.sent[-30]["torso_turn"] == 0.2
    assert "torso_turn" not in desk.sent[-1]


@pytest.mark.parametrize("lost_at", [100, 104, 107], ids="step {}".format)
def test_a_moments_release_after_the_torso_has_moved_leaves_the_tools_still(lost_at):
    desk = engaged(frame="torso")
    for step in range(150):
        desk.sender.track(None if step == lost_at else Pose())  # That releases for 0.03 s.
        hold(desk, DT, lift=-0.4 * (20 < step < 90))
    assert 0 in [packet["clutch"] for packet in desk.sent[-50:]]
    assert desk.harness.reference.pose("torso_link4", desk.harness.robot.home)[2, 3] > (
        torso(desk)[2, 3] + 0.03
    )
    assert furthest(desk, "L") < 2 and furthest(desk, "R") < 2


def test_a_robot_with_no_torso_group_says_so_and_is_still_driven():
    desk = engaged(harness=Harness(robot="so101"))
    desk.tap("1", then=0.2)
    assert "no torso group" in desk.sender.view.notice
    assert desk.sender.torso == "" and not desk.harness.receiver.refusals()
    with pytest.raises(TeleopError, match="no torso group"):
        desk.sender.move_torso(lift=1)


@pytest.mark.parametrize("speeds", [{"lift": 1.5}, {"turn": math.nan}])
def test_a_speed_out_of_range_is_refused(speeds):
    with pytest.raises(TeleopError, match="from -1 to 1"):
        Desk().sender.move_torso(**speeds)


def test_both_arms_home_also_brings_a_lowered_torso_home_and_the_keys_then_act_from_there():
    desk = engaged()
    home, tool = torso(desk), desk.tool()
    hold(desk, 0.6, lift=-1)
    desk.tap("q", 6, then=0.3)
    assert motion(home, torso(desk))[2] < -30
    desk.tap("b", then=0.1)
    desk.until(lambda: desk.sender.progress("L") == desk.sender.progress("R") == "arrived")
    desk.tap("e", 2)
    assert motion(home, torso(desk)) == pytest.approx([0] * 6, abs=2)
    assert desk.moved(tool) == pytest.approx([0, 0, 10, 0, 0, 0], abs=1)
