"""What a recording shows of the torso."""

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.lag.places import Places
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.recorded import stream
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.terms import TorsoState
from aim_teleop_ros.robot.model import TORSO, WORLD

TORSO_DRIVEN = (TorsoState.STILL, TorsoState.MOVING, TorsoState.LIMITED)


def final_torso_pose(bag: Bag) -> Pose | None:
    """Return `world_from_torso` at the bag's end, or None if it was never driven or is not on tf."""
    statuses = (each.decode(data) for each, _, data in stream(bag, topics.STATUS, "/teleop/status"))
    driven = next((each for each in statuses if each and each.torso_state in TORSO_DRIVEN), None)
    if driven is None:
        return None
    places = Places()
    for channel, _, data in bag.messages():
        if channel.type == topics.TF and (message := channel.decode(data)):
            places.add(message)
    return places.find(TORSO, WORLD, driven.header.frame_id.removesuffix(WORLD))
