"""Loads and checks a `Robot`, given its name or the path of its profile."""

import xml.etree.ElementTree as ET
from collections.abc import Collection
from pathlib import Path

import msgspec

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot.description import read_description
from aim_teleop_ros.robot.model import TORSO, WORLD, Robot
from aim_teleop_ros.robot.profile import Arm, Placement, Profile, Torso
from aim_teleop_ros.robot.urdf import Urdf, parse_urdf


def load_robot(name_or_path: str | Path = "r1") -> Robot:
    """Load a shipped robot by name, or a profile by path. Raises TeleopError if it is invalid."""
    shipped = {path.stem: path for path in sorted((CONFIG / "robots").glob("*.yaml"))}
    path = shipped.get(str(name_or_path)) or Path(name_or_path).expanduser()
    if path.suffix.lower() in (".urdf", ".xacro"):
        raise TeleopError(
            f"{path} is a URDF, not a profile; run: aim-teleop profile {path} -o robot.yaml"
        )
    if not path.is_file():
        raise TeleopError(
            f"robot {name_or_path} is not found; expected {', '.join(shipped)} or a profile's path"
        )
    profile = files.load(path, Profile)
    if Path(profile.scene).suffix:
        scene = path.parent.absolute() / Path(profile.scene).expanduser()
        profile = msgspec.structs.replace(profile, scene=str(scene))
    arguments = {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in profile.xacro_args.items()
    }
    urdf = read_description(path.parent / Path(profile.urdf).expanduser(), arguments)
    return build_robot(profile, urdf, str(path))


def build_robot(profile: Profile, urdf: Urdf, source: str) -> Robot:
    """Check `profile` against `urdf` and return the robot. Error messages begin with `source`."""
    try:
        _check_joint_names(profile, urdf)
        robot = Robot(profile, _with_frames(profile, _with_mimics(profile, urdf, source), source))
        for arm_id, arm in profile.arms.items():
            _check_arm(f"arms.{arm_id}", arm, robot)
        for index, capsule in enumerate(profile.capsules):
            _require(f"capsules[{index}].link", capsule.link, robot.urdf.links)
        for name, position in profile.home.items():
            _check_position(f"home.{name}", position, name, urdf)
        if profile.torso:
            _check_torso(profile.torso, robot)
    except ValueError as error:
        raise TeleopError(f"{source}: {error}") from None
    return robot


def _require(key: str, name: str, valid: Collection[str]) -> None:
    if name not in valid:
        raise ValueError(f"{key}: {name} is not known; {expected(name, valid)}")


def _check_position(key: str, position: float, name: str, urdf: Urdf) -> None:
    joint = urdf.joints[name]
    if not joint.lower <= position <= joint.upper:
        unit = "metres" if joint.kind == "prismatic" else "radians"
        valid = f"{unit} from {joint.lower} to {joint.upper}"
        raise ValueError(f"{key} is {position}; expected {valid}")


def _check_joint_names(profile: Profile, urdf: Urdf) -> None:
    moving = dict.fromkeys(name for name, joint in urdf.joints.items() if joint.moves)
    if not profile.arms:
        raise ValueError("arms is empty; expected L, R or both")
    used: set[str] = set()
    for arm_id, arm in profile.arms.items():
        _require("arms", arm_id, ("L", "R"))
        if not 5 <= len(arm.joints) <= 7:
            raise ValueError(f"arms.{arm_id}.joints has {len(arm.joints)} names; expected 5 to 7")
        for name in arm.joints + (arm.gripper.joints if arm.gripper else ()):
            _require(f"arms.{arm_id}", name, moving)
            if name in used:
                raise ValueError(f"arms.{arm_id}: {name} is listed twice; remove one")
            used.add(name)
    for name in profile.home:
        _require("home", name, moving)
    for name, coupling in profile.mimics.items():
        _require("mimics", name, moving)
        _require(f"mimics.{name}.joint", coupling.joint, moving)


def _check_arm(key: str, arm: Arm, robot: Robot) -> None:
    _require(f"{key}.tool", arm.tool, robot.urdf.links)
    chain = [joint for joint in robot.urdf.chains[arm.tool] if joint.moves]
    last = tuple(joint.name for joint in chain[-len(arm.joints) :])
    if last != arm.joints:
        raise ValueError(f"{key}.joints do not lead to {arm.tool}; expected {', '.join(last)}")
    for joint in chain:
        if joint.mimic and (joint.name in arm.joints or joint.mimic.joint in robot.arm_joints):
            raise ValueError(
                f"{key}: {joint.name} is a mimic joint; an arm's joints must be independent"
            )
        if joint.name in robot.commanded_joints and joint.name not in arm.joints:
            raise ValueError(f"{key}: {joint.name} carries this arm, so it cannot be commanded too")
    if arm.gripper:
        if abs(arm.gripper.open - arm.gripper.closed) < 1e-6:
            raise ValueError(f"{key}.gripper: open equals closed; give the two ends of its travel")
        for name in arm.gripper.joints:
            _check_position(f"{key}.gripper.closed", arm.gripper.closed, name, robot.urdf)
            _check_position(f"{key}.gripper.open", arm.gripper.open, name, robot.urdf)


def _check_torso(torso: Torso, robot: Robot) -> None:
    urdf, count = robot.urdf, len(torso.joints)
    for arm in robot.arms.values():
        chain = [joint.name for joint in urdf.chains[arm.tool] if joint.moves][: -len(arm.joints)]
        if tuple(chain[-count:]) != torso.joints:
            raise ValueError(
                f"torso.joints must be the last joints that carry {arm.joints[0]}, in order; "
                + (f"expected {', '.join(chain)}" if chain else "it has none, so remove torso")
            )
    for joint in urdf.joints.values():
        if joint.mimic and not {joint.name, joint.mimic.joint}.isdisjoint(torso.joints):
            raise ValueError(
                f"torso: {joint.name} is a mimic joint; a torso's joints must be independent"
            )
    if urdf.mount_of(TORSO)[0] != urdf.joints[torso.joints[-1]]:
        link = urdf.joints[torso.joints[-1]].child
        raise ValueError(f"torso: the frame named torso must be fixed to {link}; move or rename it")
    root_from_torso = robot.profile.placement.pose.inverse() @ urdf.pose_of(TORSO, robot.home)
    for index, bound in enumerate(torso.envelope):
        for axis, at in zip("xyz", root_from_torso.apply(bound.point), strict=True):
            if (limits := getattr(bound, axis)) and not limits[0] - 1e-9 <= at <= limits[1] + 1e-9:
                raise ValueError(
                    f"torso.envelope[{index}].{axis} is {list(limits)}, but at home the point is "
                    f"at {at:.3f}; expected [least, most] around that"
                )


def _with_mimics(profile: Profile, urdf: Urdf, source: str) -> Urdf:
    """Return `urdf` with the profile's mimic joints added, so that tf and simulators have them."""
    if not profile.mimics:
        return urdf
    robot = ET.fromstring(urdf.text.lstrip())
    for joint in robot.findall("joint"):
        if coupling := profile.mimics.get(joint.get("name", "")):
            joint[:] = [each for each in joint if each.tag != "mimic"]
            values = msgspec.structs.asdict(coupling)
            ET.SubElement(joint, "mimic", {key: str(value) for key, value in values.items()})
    return parse_urdf(ET.tostring(robot, encoding="unicode"), f"{source}: mimics")


def _with_frames(profile: Profile, urdf: Urdf, source: str) -> Urdf:
    """Return `urdf` with `world`, `torso` and the profile's frames added as links, for tf."""
    robot = ET.fromstring(urdf.text.lstrip())
    links = list(urdf.links)

    def attach(parent: str, child: str, placement: Placement) -> None:
        new = parent if child in links else child
        links.append(new)
        ET.SubElement(robot, "link", name=new)
        joint = ET.SubElement(robot, "joint", name=f"{parent}_to_{child}", type="fixed")
        ET.SubElement(joint, "parent", link=parent)
        ET.SubElement(joint, "child", link=child)
        xyz, rpy = (" ".join(map(repr, values)) for values in (placement.xyz, placement.rpy))
        ET.SubElement(joint, "origin", xyz=xyz, rpy=rpy)

    if WORLD not in links:
        attach(WORLD, urdf.root, profile.placement)
    elif urdf.root != WORLD:
        raise ValueError("the URDF has a link named world that is not its root; rename that link")
    elif profile.placement != Placement():
        raise ValueError(
            "placement: the URDF has a world link and places the robot itself; remove it"
        )
    for name, frame in profile.frames.items():
        if name in links:
            raise ValueError(f"frames.{name}: the URDF has a link of that name; choose another")
        _require(f"frames.{name}.parent", frame.parent, links)
        attach(frame.parent, name, frame)
    if TORSO not in links:
        first_joint = next(iter(profile.arms.values())).joints[0]
        attach(urdf.joints[first_joint].parent, TORSO, Placement())
    return parse_urdf(ET.tostring(robot, encoding="unicode"), source)
