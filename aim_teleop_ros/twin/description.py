"""Adapts the SO-101's URDF to a calibration's joint names and angle offsets."""

import xml.etree.ElementTree as ET

from aim_teleop_ros.geometry import angles
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.twin.calibration import Calibration


def twin_urdf(calibration: Calibration) -> str:
    """Return the SO-101's URDF text, with the joint names and zeros of `calibration`."""
    urdf = load_robot("so101").urdf
    robot = ET.fromstring(urdf.text)
    for element in robot.findall("joint"):
        joint = urdf.joints[element.attrib["name"]]
        scale = calibration.joints.get(joint.name)
        if scale is None:
            continue
        element.set("name", scale.name)
        if scale.shift:
            (origin,), (limit,) = element.findall("origin"), element.findall("limit")
            turned_back = joint.parent_from_child({joint.name: -scale.shift})
            origin.set("rpy", " ".join(map(repr, angles.to_rpy(turned_back.wxyz))))
            limit.set("lower", repr(joint.lower + scale.shift))
            limit.set("upper", repr(joint.upper + scale.shift))
    return ET.tostring(robot, encoding="unicode")
