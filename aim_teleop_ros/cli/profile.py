"""Draft a robot profile from a URDF or xacro file: its arms, grippers, torso, home pose and capsules."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import meshes
from aim_teleop_ros.robot.description import read_description
from aim_teleop_ros.robot.drafting.questions import Answers, Question
from aim_teleop_ros.robot.profile import Profile

EXAMPLES = """\
  aim-teleop profile panda.urdf -o panda.yaml
  aim-teleop profile xarm_device.urdf.xacro dof:=6 add_gripper:=true -o xarm6.yaml
  aim-teleop profile cell.urdf -o cell.yaml --tool arm_a_tool0 --tool arm_c_tool0
  aim-teleop up robot:=panda.yaml"""


def _xacro_argument(word: str) -> tuple[str, str]:
    name, sign, value = word.partition(":=")
    if not (name and sign):
        raise argparse.ArgumentTypeError(f"{word} is not a xacro argument; expected NAME:=VALUE")
    return name, value


def _closed_end(word: str) -> tuple[str, str]:
    joint, _, end = word.rpartition("=")
    if not joint or end not in ("lower", "upper", "none"):
        raise argparse.ArgumentTypeError("expected JOINT=lower, JOINT=upper or JOINT=none")
    return joint, end


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urdf", type=Path, help="the robot's URDF or xacro file")
    parser.add_argument(
        "xacro_args",
        nargs="*",
        default=[],
        type=_xacro_argument,
        metavar="NAME:=VALUE",
        help="an argument of the xacro file",
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="a new file"
    )
    answers = parser.add_argument_group("corrections to the draft; each may be repeated")
    add_answer = partial(answers.add_argument, action="append", default=[])
    add_answer("--tool", metavar="LINK", help="an arm's tool link")
    add_answer("--first-joint", metavar="JOINT", help="an arm's first joint")
    add_answer(
        "--closed",
        type=_closed_end,
        metavar="JOINT=lower|upper|none",
        help="a gripper's driven joint, and the limit at which it is closed; none: it is no gripper",
    )


def _ask(question: Question) -> list[int]:
    text, options = question
    unanswered = TeleopError(f"{text} Answer with: {' | '.join(options)}")
    if not sys.stdin.isatty():
        raise unanswered
    print(text, *(f"  {number}. {option}" for number, option in enumerate(options, 1)), sep="\n")
    while True:
        try:
            words = input("number(s): ").replace(",", " ").split()
        except EOFError:
            raise unanswered from None
        if words and all(word.isdecimal() and 1 <= int(word) <= len(options) for word in words):
            return [int(word) - 1 for word in words]


def _warn(line: str) -> None:
    print(f"warning: {line}", file=sys.stderr)


def _describe(profile: Profile) -> None:
    for arm_id, arm in profile.arms.items():
        tool, gripper = arm.tool, "no gripper"
        if frame := profile.frames.get(tool):
            tool += f" (added on {frame.parent})"
        if arm.gripper:
            gripper = f"gripper {', '.join(arm.gripper.joints)}, closed at {arm.gripper.closed:g}"
        joints = f"{len(arm.joints)} joints from {arm.joints[0]}"
        print(f"arm {arm_id}: {joints}, tool {tool}, {gripper}")
    if profile.torso:
        print(f"torso: {', '.join(profile.torso.joints)}")


def run(args: argparse.Namespace) -> int:
    from aim_teleop_ros.robot.drafting.draft import draft_profile, profile_text

    if args.output.exists():
        raise TeleopError(f"{args.output} exists, and is not overwritten; choose another name")
    folder, path = args.output.resolve().parent, args.urdf.resolve()
    # Side by side they can be moved together; otherwise the profile can be moved alone.
    reference = os.path.relpath(path, folder) if path.is_relative_to(folder) else str(path)
    urdf = read_description(args.urdf, dict(args.xacro_args))
    for line in meshes.warnings(urdf.shapes):
        _warn(line)
    answers = Answers(_ask, _warn, args.tool, args.first_joint, dict(args.closed))
    profile = draft_profile(urdf, reference, dict(args.xacro_args), answers)
    try:
        args.output.write_text(profile_text(profile), encoding="utf-8")
    except OSError as error:
        cure = "choose a place that you can write to"
        raise TeleopError(f"{args.output}: {error.strerror}; {cure}") from None
    _describe(profile)
    print(f"wrote {args.output}; try it with: aim-teleop up robot:={args.output}")
    return 0
