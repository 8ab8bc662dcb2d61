"""A live replay repeats a recording's stops, clears and scene resets, or says where it cannot."""

import itertools
import re

import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import UInt32
from std_srvs.srv import Trigger

from aim_teleop.msg import TeleopStatus
from aim_teleop.srv import ResetScene
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.ros.launch.replay import launch_actions
from support import bags
from support.makers import Reference
from support.outside import R1_HOME, EchoRobot, RawSender, launch_stack, stack_arguments
from support.probe import Probe
from support.processes import Process
from support.waiting import wait_for

R1 = Reference(load_robot("r1").urdf.text)
HOME = R1.pose("left_gripper_tcp", R1_HOME)[:3, 3]
LIFTS = (0.02, 0.05, 0.08, 0.03)  # m: first, after each of two stops, and after the scene's reset


def lift(positions):
    return R1.pose("left_gripper_tcp", positions)[2, 3] - HOME[2]


def replay(bag, **arguments):
    arguments = stack_arguments(**arguments)
    process = Process("aim-teleop", "replay", bag, *(f"{k}:={v}" for k, v in arguments.items()))
    process.arguments = arguments
    return process


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A recording with a stop and a clear by another sender, the same by service, and a reset."""
    folder = tmp_path_factory.mktemp("recordings") / "run"
    with (
        launch_stack(sim="mujoco", record=folder) as stack,
        Probe() as probe,
        RawSender(stack.arguments["port"]) as sender,
        RawSender(stack.arguments["port"]) as other,
    ):
        sender.wait_for_state("idle")
        for topic in ("/teleop/targets", "/teleop/status"):
            wait_for(lambda topic=topic: probe.count_subscribers(topic), what="the recorder")
        sender.lift(LIFTS[0])
        other.stop()
        sender.wait_for_state("estopped")
        other.clear()
        sender.lift(LIFTS[1])
        probe.call(Trigger, "/teleop/estop")
        sender.wait_for_state("estopped")
        wait_for(lambda: probe.call(Trigger, "/teleop/clear_estop").success)
        sender.lift(LIFTS[2])
        probe.call(ResetScene, "/sim/reset_scene", ResetScene.Request(seed=3))
        sender.wait_for_state("robot_stale")
        sender.lift(LIFTS[3])
        sender.fields = None
        sender.wait_for_state("timed_out")
    return folder


def test_a_replay_repeats_the_stops_the_clears_and_the_reset(run, probe):
    statuses = probe.collect(TeleopStatus, "/teleop/status")
    states = probe.collect(JointState, "/joint_states")
    resets = probe.collect(UInt32, "/sim/scene_resets")
    with replay(run, sim="mujoco") as process:
        assert process.wait(120) == 0
    stopped = itertools.groupby(statuses, lambda each: each.state == "estopped")
    at_stops = [next(each).arms[0].measured.position.z - HOME[2] for is_, each in stopped if is_]
    assert at_stops == pytest.approx(LIFTS[:2], abs=0.008)
    assert [each.data for each in resets] == [3]
    lifts = [lift(dict(zip(s.name, s.position, strict=True))) for s in states[::-5]]
    assert (max(lifts), lifts[0]) == pytest.approx(LIFTS[2:], abs=0.008)


def test_with_a_robot_that_cannot_be_reset_it_ends_there_and_says_so(run, probe):
    robot = EchoRobot(probe)
    with replay(run) as process:
        assert process.wait(120) != 0
    assert re.search(r"ends [\d.]+ s into the recording: the scene was reset there", process.output)
    assert lift(robot.positions) == pytest.approx(LIFTS[2], abs=0.008)


@pytest.mark.parametrize(("by", "composed"), [("packet", "true"), ("service", "false")])
def test_a_stop_that_is_not_in_the_recording_ends_the_replay_even_if_cleared(
    run, probe, by, composed
):
    robot = EchoRobot(probe)
    with (
        replay(run, rate=0.5, composed=composed) as process,
        RawSender(process.arguments["port"]) as other,
    ):
        wait_for(lambda: lift(robot.positions) > 0.005, 90.0)
        if by == "packet":
            other.stop()
            other.clear()
        else:
            probe.call(Trigger, "/teleop/estop")
            probe.call(Trigger, "/teleop/clear_estop")
        assert process.wait() != 0
    assert "an emergency stop, which is not in the recording" in process.output
    assert lift(robot.positions) < LIFTS[0] + 0.001


@pytest.mark.parametrize(("arguments", "follows"), [({}, False), ({"tolerance": 0.05}, True)])
def test_a_tool_that_ends_3_cm_away_fails_unless_the_tolerance_allows_it(
    tmp_path, probe, arguments, follows
):
    records = bags.topic(
        "/teleop/targets",
        bags.times(0.2, 20),
        lambda t: bags.targets(t, round(t * 20), "torso", clutch=False, arms=[]),
    )
    ending = bags.status(0.2, "released", measured=bags.pose(*HOME[:2], HOME[2] + 0.03))
    bag = bags.write_bag(tmp_path / "bag", [*records, (0.2, "/teleop/status", ending)])
    EchoRobot(probe)
    with replay(bag, **arguments) as process:
        assert (process.wait() == 0) == follows
    assert "L 30.00 mm from where they did" in process.output
    assert ("to within 20 mm" in process.output) != follows


@pytest.mark.parametrize("text", ["0", "-0.1", "nan", "inf", "2cm"])
def test_a_tolerance_that_is_no_distance_is_refused(text):
    with pytest.raises(TeleopError, match=f"tolerance:={text} is not valid; expected metres"):
        launch_actions({"bag": "anywhere", "tolerance": text})


def test_a_replay_waits_for_a_travel_that_takes_longer_than_it_did(tmp_path):
    goal = {"position": {"x": 0.6, "y": 0.2, "z": 1.1}, "orientation": {"x": 1.0}}
    arms = [{"id": "L", "pose": goal, "mode": "travel"}]
    records = [
        (n / 50, "/teleop/targets", bags.targets(n / 50, n, "world", clutch=n < 10, arms=arms))
        for n in range(12)
    ]
    for time, progress in ((0.05, "moving"), (0.15, "arrived")):
        status = bags.status(time, travel=progress, measured=goal)
        records.append((time, "/teleop/status", status))
    with replay(bags.write_bag(tmp_path / "bag", records), scene="none", sim="mujoco") as process:
        assert process.wait(90) == 0
    assert re.search(r"the tools end L 0\.\d+ mm", process.output)
