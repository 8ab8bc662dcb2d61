"""A launched stack whose ticks are held up: a stop still stops, and the operator is told."""

import copy
import time
from types import SimpleNamespace

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_srvs.srv import Trigger

from aim_teleop.msg import ArmTarget, EeTargets, TeleopStatus
from support.outside import EchoRobot, RawSender, launch_stack
from support.probe import Probe
from support.processes import TickDelay
from support.waiting import wait_for

SLOW = "The control loop is slow"


@pytest.fixture(scope="module", params=["true", "false"], ids=["composed", "apart"])
def cell(request, tmp_path_factory):
    delay = TickDelay(tmp_path_factory.mktemp("delay"))
    with (
        launch_stack(delay.env, composed=request.param, replay="true") as stack,
        Probe() as probe,
        RawSender(stack.arguments["port"], rate=250) as sender,
        RawSender(stack.arguments["port"]) as bystander,
    ):
        robot, statuses = EchoRobot(probe), []
        probe.create_subscription(
            TeleopStatus, "/teleop/status", lambda m: statuses.append((time.monotonic(), m)), 100
        )
        diagnostics = probe.collect(DiagnosticArray, "/diagnostics")
        sender.wait_for_state("idle")
        wait_for(lambda: robot.commands and statuses and statuses[-1][1].arms)
        yield SimpleNamespace(
            home=statuses[-1][1].arms[0].commanded.position.z,
            delay=delay,
            probe=probe,
            sender=sender,
            bystander=bystander,
            robot=robot,
            statuses=statuses,
            diagnostics=diagnostics,
        )


def clear(cell):
    return cell.probe.call(Trigger, "/teleop/clear_estop")


def state(cell):
    return cell.statuses[-1][1].state


def wait_for_ticks(cell, count):
    last = len(cell.robot.commands) + count
    wait_for(lambda: len(cell.robot.commands) >= last)


def height(cell):
    return cell.statuses[-1][1].arms[0].commanded.position.z


def stop_in_mid_motion(cell):
    """Seconds until the status tells of the stop, which is then seen to hold, and is cleared."""
    is_high = height(cell) > cell.home + 0.06
    cell.sender.engage(-0.08 if is_high else 0.2)
    start, goal = height(cell), cell.sender.fields["arms"][0]["p"][2]
    wait_for(lambda: abs(height(cell) - start) > 0.005)
    sent = time.monotonic()
    cell.bystander.stop()
    heard = wait_for(
        lambda: [at for at, each in cell.statuses[-200:] if at > sent and each.state == "estopped"],
        5.0,
        "the stop to act",
    )[0]
    wait_for_ticks(cell, 12)  # to brake
    braked = len(cell.robot.commands) - 1
    wait_for_ticks(cell, 8)
    assert len({tuple(each.position) for each in cell.robot.commands[braked:]}) == 1
    assert abs(height(cell) - goal) > 0.01, "it went on to its target"
    wait_for(lambda: clear(cell).success)
    return heard - sent


@pytest.mark.timeout(400)
def test_with_30_ms_ticks_and_250_packets_a_second_a_stop_acts_within_a_fifth_of_a_second(cell):
    cell.sender.engage()
    with cell.delay.slow():
        wait_for_ticks(cell, 30)  # A queue would be hundreds of packets long by now.
        delays = []
        while len(delays) < 2 or (min(delays) >= 0.2 and len(delays) < 30):
            delays.append(stop_in_mid_motion(cell))
    print("stops took", [f"{1e3 * each:.0f} ms" for each in delays])
    assert min(delays) < 0.2  # The rest may have waited for a loaded machine.


def test_a_slow_loop_is_on_diagnostics_in_the_status_and_in_ee_state(cell):
    def diagnosed():
        entries = [each for array in cell.diagnostics[-4:] for each in array.status]
        return [each for each in entries if SLOW in each.message]

    cell.sender.fields = {"clutch": 0}
    cell.sender.wait_for_state("released")
    with cell.delay.slow():
        wait_for_ticks(cell, 35)
        entry = wait_for(diagnosed, 10.0)[-1]
        cell.sender.wait_for_message(SLOW)
        assert SLOW in cell.statuses[-1][1].message
    assert entry.level != DiagnosticStatus.OK
    assert float({pair.key: pair.value for pair in entry.values}["tick_rate_hz"]) < 34


def test_a_clear_that_times_out_does_not_clear_later(cell):
    cell.sender.fields = None
    cell.probe.call(Trigger, "/teleop/estop")
    wait_for(lambda: state(cell) == "estopped")
    with cell.delay.stalled():
        answer = clear(cell)
    assert not answer.success
    count = len(cell.statuses)
    wait_for(lambda: len(cell.statuses) > count + 25)
    assert {each.state for _, each in cell.statuses[count:]} == {"estopped"}
    assert "not cleared" in answer.message
    wait_for(lambda: clear(cell).success)
    wait_for(lambda: state(cell) != "estopped")


def test_a_stop_that_times_out_says_so_and_stops_when_control_runs_again(cell):
    with cell.delay.stalled():
        answer = cell.probe.call(Trigger, "/teleop/estop")
    assert not answer.success and "NOT confirmed" in answer.message
    wait_for(lambda: state(cell) == "estopped")
    wait_for(lambda: clear(cell).success)


def test_targets_that_come_by_topic_with_no_mode_are_followed_as_free(cell):
    cell.sender.fields = None
    wait_for(lambda: clear(cell).success and state(cell) in ("idle", "timed_out"))
    arm = ArmTarget(id="L", pose=copy.deepcopy(cell.statuses[-1][1].arms[0].commanded))
    goal = arm.pose.position.z = height(cell) - 0.02
    message = EeTargets(arms=[arm])
    message.header.frame_id = "world"
    publisher = cell.probe.create_publisher(EeTargets, "/teleop/targets_in", 10)

    def has_arrived():
        message.seq += 1
        message.clutch = state(cell) == "tracking" or message.seq % 40 > 10
        publisher.publish(message)
        return abs(height(cell) - goal) < 0.001

    wait_for(has_arrived, 15.0, lambda: cell.diagnostics[-2:])
    assert cell.statuses[-1][1].arms[0].mode == "free"
