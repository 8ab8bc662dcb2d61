import math

import numpy as np
import pytest

from support.bad_link import BadLink
from support.desk import Desk
from support.harness import Harness, entry, moved
from support.makers import separation

HAND_SPEED = 0.1  # m/s


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "faults",
    [
        {"loss": 0.3, "jitter": 0.1, "delay": 0.02, "duplication": 0.1},
        {"outages": [(1, 3), (4.5, 6.5)], "jitter": 0.01},
    ],
    ids=["loss and jitter", "outages"],
)
def test_through_a_bad_link_no_limit_is_passed_nothing_jumps_and_the_tool_arrives(faults, seed):
    harness, link = Harness(), BadLink(seed, **faults)
    home, operator = harness.tool(), harness.operator

    def hand(t):
        angle = min(t, 8.0) * HAND_SPEED / 0.06
        return moved(home, (0, 0.06 * math.sin(angle), 0.06 * (1 - math.cos(angle))))

    for step in range(11 * 120):
        t = step / 120
        if step % 2 == 0:
            link.put(operator.packet(entry("L", hand(t)), session_id="run"), t)
        for packet in link.arrivals(t):
            operator.send_raw(packet)
        harness.tick(1 / 120)
    harness.assert_within_joint_limits()
    # The filter spreads a run of lost packets over 75 ms; an outage ends at catch-up speed.
    assert harness.top_speeds()[0] < (HAND_SPEED + 0.16 if "outages" in faults else 0.4)
    assert separation(harness.tool(), hand(8.0))[0] < 0.001


@pytest.mark.parametrize("seed", range(12))
def test_a_sender_that_engages_again_in_mid_motion_never_starts_from_an_old_answer(seed):
    desk = Desk(link=BadLink(seed, loss=0.3, delay=0.1, jitter=0.1, duplication=0.1))
    desk.wait(1.5)
    desk.tap("space", then=1.5)
    start = desk.tool()
    for _ in range(3):
        desk.tap("q", 8, then=0)
        desk.tap("space", then=0.05)
        desk.tap("space", then=1.5)
    heights = desk.harness.path()[:, 2, 3]
    assert desk.moved(start)[2] < -20
    # An old answer would take it back up by centimetres. A burst of packets overshoots by 1.7 mm.
    assert (heights - np.minimum.accumulate(heights)).max() < 0.0025
