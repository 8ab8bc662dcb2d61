"""Drafts a complete profile, and formats it as YAML."""

from collections.abc import Mapping

import msgspec
import yaml
from msgspec.structs import replace

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.drafting.arms import find_arms
from aim_teleop_ros.robot.drafting.capsules import crowded_capsule, draft_capsules
from aim_teleop_ros.robot.drafting.grippers import find_fingers
from aim_teleop_ros.robot.drafting.home import draft_home
from aim_teleop_ros.robot.drafting.questions import Answers
from aim_teleop_ros.robot.drafting.skeleton import Skeleton, is_free
from aim_teleop_ros.robot.drafting.tools import find_tool
from aim_teleop_ros.robot.drafting.torso import draft_torso
from aim_teleop_ros.robot.loading import build_robot
from aim_teleop_ros.robot.profile import Arm, Coupling, Frame, Profile
from aim_teleop_ros.robot.urdf import Urdf

_HEADER = """\
# Drafted by `aim-teleop profile`. Metres and radians. Before you trust it, check in the console that
# the tool point is right and that grip 0 closes the gripper, and add a `table` if there is one.
"""
_TORSO_HEADER = """\
# CHECK: the speeds and the envelope are cautious guesses. Replace them with the maker's limits.
"""


def draft_arms(urdf: Urdf, urdf_path: str, answers: Answers) -> Profile:
    """Return a profile that has the arms, tools and grippers, but no capsules and no home pose."""
    skeleton = Skeleton(urdf)
    chains = find_arms(skeleton, answers)
    beyond = [joint for chain in chains for joint in skeleton.beyond(chain[-1].child)]
    valid = [joint.name for joint in beyond if is_free(joint)]
    for name in answers.closed:
        if name not in valid:
            advice = expected(name, valid) if valid else "there is none"
            raise TeleopError(f"--closed {name} is no finger's joint; {advice}")
    arms, frames, mimics = {}, {}, dict[str, Coupling]()
    for arm_id, side, chain in zip("LR", ("left", "right"), chains, strict=False):
        fingers = find_fingers(skeleton, chain[-1].child, answers)
        tool = find_tool(skeleton, chain, fingers, answers)
        if isinstance(tool, Frame):
            name = f"{side}_tool_point"
            while name in urdf.links:
                name += "_"
            frames[name], tool = tool, name
        mimics |= fingers.mimics if fingers else {}
        joints = tuple(joint.name for joint in chain)
        arms[arm_id] = Arm(joints, tool, fingers.gripper if fingers else None)
    return Profile(urdf_path, arms, frames=frames, mimics=mimics)


def draft_profile(
    urdf: Urdf, urdf_path: str, xacro_args: Mapping[str, str], answers: Answers
) -> Profile:
    """Return a complete profile for `urdf`. The profile refers to the URDF as `urdf_path`."""
    profile = replace(draft_arms(urdf, urdf_path, answers), xacro_args=dict(xacro_args))
    profile = replace(profile, torso=draft_torso(build_robot(profile, urdf, urdf_path), answers))
    profile = replace(profile, capsules=draft_capsules(build_robot(profile, urdf, urdf_path)))
    profile = replace(profile, home=draft_home(build_robot(profile, urdf, urdf_path)))
    while crowded := crowded_capsule(build_robot(profile, urdf, urdf_path)):
        answers.note(
            f"at home a capsule of {crowded.link} is too near the other arm, so it is kept from "
            "the table and obstacles but not from the robot itself"
        )
        freed = replace(crowded, self_collision=False)
        capsules = tuple(freed if each == crowded else each for each in profile.capsules)
        profile = replace(profile, capsules=capsules)
    return profile


def profile_text(profile: Profile) -> str:
    data = {"version": profile.version} | msgspec.json.decode(msgspec.json.encode(profile))
    capsules = data.pop("capsules", [])
    for capsule in capsules:
        if capsule.get("clearance") == CLEARANCE:  # the default
            del capsule["clearance"]
    lines = (
        yaml.safe_dump(x, sort_keys=False, default_flow_style=True, width=999) for x in capsules
    )
    text = yaml.safe_dump(data, sort_keys=False, default_flow_style=None, width=100)
    text = text.replace("\ntorso:\n", f"\n{_TORSO_HEADER}torso:\n")
    return _HEADER + text + "capsules:\n" * bool(capsules) + "".join(f"- {x}" for x in lines)
