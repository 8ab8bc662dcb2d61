from aim_teleop_ros.control.safety.stop_requests import StopRequests
from aim_teleop_ros.control.tick.timing import Pace


def test_a_clear_that_was_given_up_is_never_taken_and_one_that_was_taken_cannot_be_given_up():
    requests = StopRequests()
    assert requests.ask(stop=False).cancel()
    assert requests.take() == (False, False)
    clear = requests.ask(stop=False)
    assert requests.take() == (False, True) and not clear.cancel()
    requests.answer(latched=False)
    assert clear.result(0) is False


def test_a_slow_loop_is_named_with_its_rate_until_it_keeps_up():
    pace = Pace()
    for tick in range(40):
        pace.ticked(0.03 * tick)
    assert "slow (33 of 100 ticks a second)" in pace.complaint.text
    for tick in range(130):
        pace.ticked(1.2 + 0.009 * tick)
    assert pace.complaint is None
