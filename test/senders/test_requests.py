"""Any run of requests, through the sender, the wire and the real control stages."""

from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.senders import requests
from support.desk import Desk

UP, STILL = (0.0, 0.0, 0.02), (0.0, 0.0, 0.0)
STARTS = [requests.Engage(), requests.SwitchScript()]
OTHERS = [
    *(requests.Release(), requests.Stop(), requests.ClearStop(), requests.Reset()),
    *(requests.SelectArm(), requests.SetMode(), requests.GoHome(), requests.PointDown()),
    *(requests.Nudge(UP, STILL), requests.Push(UP, STILL), requests.Track(Pose(UP))),
    requests.Grip(0.0),
]


class Backlog(list):
    """A device that reports all that is in it, once."""

    def read(self, now, dt):
        while self:
            yield self.pop(0)


def closing_in_rotate(context):
    context.hands["L"].mode = Mode.ROTATE
    context.hands["L"].set_grip(0.25)
    yield from context.engage()
    yield from context.hold(60.0)


def runs_of(kinds):
    return st.lists(st.tuples(st.sampled_from(kinds), st.sampled_from([0, 0.05, 0.5])), max_size=6)


@settings(max_examples=25, deadline=None)
@given(runs_of(STARTS * 3 + OTHERS), runs_of(OTHERS))
def test_after_a_stop_no_request_but_to_start_again_moves_anything(before, after):
    desk = Desk(script=closing_in_rotate)
    for request, seconds in before:
        desk.sender.submit(request)
        desk.wait(seconds)
    desk.sender.estop()
    desk.wait(0.4)
    assert desk.harness.state == "estopped"
    desk.sent.clear()
    command = desk.harness.command
    for request, seconds in [(requests.ClearStop(), 0.5), *after]:
        desk.sender.submit(request)
        desk.wait(seconds)
    assert desk.sent
    assert not any(packet.get("clutch") for packet in desk.sent)
    assert desk.harness.command == command


def test_of_what_was_asked_while_it_was_held_up_only_a_stop_acts():
    desk = Desk()
    desk.devices.append(Backlog([requests.Stop(), requests.SelectArm(), requests.SetMode()]))
    desk.harness.wait(1.2)
    desk.wait(0.4)
    assert desk.harness.state == "estopped"
    assert (desk.sender.view.arm, desk.sent[-1]["arms"][0]["mode"]) == ("L", "free")


def test_taking_over_from_a_script_keeps_its_grip_but_not_its_mode():
    desk = Desk(script=closing_in_rotate)
    desk.tap("t", then=2.0)
    assert desk.harness.converter.status().arms["L"].mode == "rotate"
    assert "grip" not in desk.sent[-1]["arms"][1]
    desk.sender.submit(requests.Engage())
    desk.wait(1.0)
    arm = desk.harness.converter.status().arms["L"]
    assert (arm.following, arm.mode, round(arm.grip, 2)) == (True, "free", 0.25)
