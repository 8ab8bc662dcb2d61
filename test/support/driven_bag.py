"""The records of the real receiver and converter, around drives that trail, on a made-up clock."""

import json
import math

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.tick.inputs import TickInput
from aim_teleop_ros.link import Receiver
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.ros import conversions
from support import bags

DRIVE_LAG = 0.095  # s
TICK = 1 / 120  # s; a packet comes in every second tick


def _fields(value):
    if hasattr(value, "get_fields_and_field_types"):
        return {name: _fields(getattr(value, name)) for name in value.get_fields_and_field_types()}
    return [_fields(each) for each in value] if isinstance(value, list) else value


def _record(time, topic, message):
    kind = f"{type(message).__module__.partition('.')[0]}/msg/{type(message).__name__}"
    return time, topic, bags.message(kind, **_fields(message))


def driven(
    offset,
    seconds,
    sag=lambda time: 0.0,
    mode="free",
    lookup=None,
    fields=lambda time: {},
    **parameters,
):
    """The left hand is `offset(time)` from home, or released while that is None.

    A load puts that arm's second joint `sag(time)` radians off. Each packet also has `fields(time)`.
    """
    converter = Converter(Parameters().changed(parameters), lookup=lookup)
    receiver, robot = Receiver(converter.view, converter.parameters), converter.robot
    home, measured, records = robot.home_pose("L"), dict(robot.home), []
    for number in range(round(seconds / TICK)):
        now = number * TICK
        stamp = Time(**bags.header(now)["stamp"])
        if number % 2:
            by = offset(now)
            arm = {"id": "L", "p": list(np.add(home.p, 0.0 if by is None else by)), "q": home.wxyz}
            packet = {"v": 1, "type": "ee_targets", "seq": number // 2, "frame": "world"}
            datagram = json.dumps(
                packet | {"clutch": by is not None, "arms": [arm | {"mode": mode}]} | fields(now)
            ).encode()
            receiver.handle(datagram, ("127.0.0.1", 1), now)
            accepted = conversions.targets_message(receiver.latest(now), now, stamp, "")
            records.append(_record(now, "/teleop/targets", accepted))
        given = TickInput(now, receiver.latest(now), measured)
        output = converter.step(given)
        command = dict(zip(output.names, output.positions, strict=True))
        tick = conversions.tick_message(given, output, False, stamp)
        tick.number, tick.parameters = number, "" if number else converter.setup.to_json()
        for topic, positions in (("/joint_states", measured), ("/joint_command", command)):
            tick.command = JointState(name=list(positions), position=list(positions.values()))
            tick.command.header.stamp = stamp
            records.append(_record(now, topic, tick.command))
        records.append(_record(now, "/teleop/tick", tick))
        if number % 5 == 0:
            status = conversions.status_message(converter.status(), 0.0, stamp, "")
            records.append(_record(now, "/teleop/status", status))
        command["left_arm_joint2"] += sag(now)
        share = -math.expm1(-TICK / DRIVE_LAG)
        measured = {n: at + share * (command.get(n, at) - at) for n, at in measured.items()}
    return records
