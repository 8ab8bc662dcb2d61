"""A whole profile, and its text."""

from collections.abc import Sequence

import msgspec
import yaml
from msgspec.structs import replace

from aim_teleop_ros.robot.drafting.arms import Ask, find_arms
from aim_teleop_ros.robot.drafting.capsules import draft_capsules
from aim_teleop_ros.robot.drafting.home import draft_home
from aim_teleop_ros.robot.loading import build_robot
from aim_teleop_ros.robot.profile import Profile
from aim_teleop_ros.robot.urdf import Urdf

_HEADER = """\
# Drafted by `aim-teleop profile`. Metres and radians. Before you trust it, check in the console that
# the capsules cover the robot and that grip 0 closes the gripper, and add a `table` if there is one.
"""


def draft_profile(urdf: Urdf, urdf_path: str, tools: Sequence[str], ask: Ask) -> Profile:
    """`urdf_path` is the URDF's path as the profile is to give it."""
    arms, frames = find_arms(urdf, tools, ask)
    profile = Profile(urdf_path, arms, frames=dict(frames))
    profile = replace(profile, capsules=draft_capsules(build_robot(profile, urdf, urdf_path)))
    return replace(profile, home=draft_home(build_robot(profile, urdf, urdf_path)))


def profile_text(profile: Profile) -> str:
    data = {"version": profile.version} | msgspec.json.decode(msgspec.json.encode(profile))
    return _HEADER + yaml.safe_dump(data, sort_keys=False, default_flow_style=None, width=100)
