"""Draft a robot profile from a URDF: its arms, grippers, home pose and capsules."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot.urdf import read_urdf

EXAMPLES = """\
  aim-teleop profile panda.urdf -o panda.yaml
  aim-teleop profile cell.urdf -o cell.yaml --tool arm_a_tool0 --tool arm_c_tool0
  aim-teleop up robot:=panda.yaml"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urdf", type=Path, help="the robot's URDF; its meshes are not needed")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="a new file"
    )
    parser.add_argument(
        "--tool",
        action="append",
        default=[],
        metavar="LINK",
        help="an arm's tool link, if it cannot tell",
    )


def _ask(question: str, options: Sequence[str]) -> list[int]:
    if not sys.stdin.isatty():
        raise TeleopError(
            f"{question} ({'; '.join(options)}) Name each arm's tool link with --tool"
        )
    print(
        question, *(f"  {number}. {option}" for number, option in enumerate(options, 1)), sep="\n"
    )
    while True:
        try:
            words = input("number(s): ").replace(",", " ").split()
        except EOFError:
            raise TeleopError("no answer; name each arm's tool link with --tool") from None
        if words and all(word.isdecimal() and 1 <= int(word) <= len(options) for word in words):
            return [int(word) - 1 for word in words]


def run(args: argparse.Namespace) -> int:
    from aim_teleop_ros.robot.drafting.draft import draft_profile, profile_text

    if args.output.exists():
        raise TeleopError(f"{args.output} exists, and is not overwritten; choose another name")
    folder, urdf = args.output.resolve().parent, args.urdf.resolve()
    # Side by side they can be moved together; otherwise the profile can be moved alone.
    reference = os.path.relpath(urdf, folder) if urdf.is_relative_to(folder) else str(urdf)
    profile = draft_profile(read_urdf(args.urdf), reference, args.tool, _ask)
    try:
        args.output.write_text(profile_text(profile), encoding="utf-8")
    except OSError as error:
        raise TeleopError(
            f"{args.output}: {error.strerror}; choose a place that you can write to"
        ) from None
    for arm_id, arm in profile.arms.items():
        gripper = f"gripper {', '.join(arm.gripper.joints)}" if arm.gripper else "no gripper"
        print(
            f"arm {arm_id}: {len(arm.joints)} joints from {arm.joints[0]}, tool {arm.tool}, {gripper}"
        )
    print(f"wrote {args.output}; try it with: aim-teleop up robot:={args.output}")
    return 0
