"""Turns the reducer of a finished gearbox, to show that its gears mesh."""

import math

from aim_teleop_ros.demo.assembly.gearbox import REDUCER, yaw_of
from aim_teleop_ros.demo.assembly.hand import heading_of
from aim_teleop_ros.demo.assembly.handling import Handling
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.senders.scripting.context import StepsTo

_SLACK, _SWEEP = math.radians(25), math.radians(120)  # The sweep is a whole number of teeth.
_SPEED, _THERE = 0.3, 0.05  # rad/s and rad


def crank(handling: Handling, sun: str, ring: str, reducer: str) -> StepsTo[float]:
    """Turn the reducer, and return the measured ratio of the ring's rotation to the sun's."""
    hand, observer = handling.hand, handling.hand.observer
    yield from handling.close_on(reducer, REDUCER._replace(held_at=REDUCER.held_at + 0.001))
    way = -math.copysign(1.0, math.remainder(heading_of(hand.aim) - hand.easy_heading, math.tau))
    yaws = []
    yield from hand.enter(Mode.ROTATE)  # `insert` would mistake the gears' drag for a contact.
    for turn in (_SLACK, _SWEEP):
        yield from hand.move(shifted(hand.aim, turn=(0.0, 0.0, way * turn)), turn_speed=_SPEED)
        yield from hand.context.until(lambda: hand.tool.angle_to(hand.aim) < _THERE)
        yield from hand.settle()
        parts = yield from observer.look(sun, ring, hand.gearbox.carrier)
        carrier = yaw_of(parts[hand.gearbox.carrier])
        yaws.append([yaw_of(parts[each]) - carrier for each in (sun, ring)])
    yield from handling.let_go()
    of_sun, of_ring = (math.remainder(b - a, math.tau) for a, b in zip(*yaws, strict=True))
    return of_ring / of_sun if abs(of_sun) > _SWEEP / 2 else math.nan
