"""Telling a URDF's arms, tools and grippers from its shape and its names."""

import re
from collections.abc import Callable, Mapping, Sequence

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.geometry import angles, quaternion, vector
from aim_teleop_ros.robot.profile import Arm, Frame, Gripper
from aim_teleop_ros.robot.urdf import Joint, Urdf

# Given a question and its possible answers, the indexes of those chosen.
Ask = Callable[[str, Sequence[str]], Sequence[int]]
Chain = tuple[Joint, ...]

_NOT_AN_ARM = re.compile("hip|knee|ankle|leg|wheel|caster|head|neck", re.IGNORECASE)
_FINGER = re.compile("finger|grip|jaw|claw|knuckle|thumb|index|middle|pinky|little", re.IGNORECASE)
_TOOL_NAMES = ("tcp", "tool", "grasp", "gripper_frame", r"(^|_)ee(_|$)", "hand|palm", "flange")


def _chain_to(urdf: Urdf, link: str) -> Chain:
    """The moving joints up to `link`, less those of a hand."""
    chain = [joint for joint in urdf.chains[link] if joint.moves]
    while chain and (
        _FINGER.search(chain[-1].name)
        or chain[-1].mimic
        or (chain[-1].kind == "prismatic" and chain[-1].upper - chain[-1].lower < 0.15)
    ):
        chain.pop()
    return tuple(chain)


def _without_trunk(chains: list[Chain]) -> list[Chain]:
    """Joints that carry more than one chain, such as a waist's, belong to none."""
    return [
        tuple(
            joint
            for joint in chain
            if not any(joint in other for other in chains if other != chain)
        )
        for chain in chains
    ]


def _candidates(urdf: Urdf) -> list[Chain]:
    chains = list(dict.fromkeys(_chain_to(urdf, link) for link in urdf.links))
    ends = [a for a in chains if a and not any(b != a and b[: len(a)] == a for b in chains)]
    limbs = [chain for chain in _without_trunk(ends) if len(chain) >= 5]
    return [
        chain for chain in limbs if not any(_NOT_AN_ARM.search(joint.name) for joint in chain)
    ] or limbs


def _choose(urdf: Urdf, tools: Sequence[str], ask: Ask) -> list[Chain]:
    for tool in tools:
        if tool not in urdf.links:
            raise TeleopError(f"--tool {tool} is not a link; {expected(tool, urdf.links)}")
    chains = _candidates(urdf)
    if tools:
        wanted = [_chain_to(urdf, tool) for tool in tools]
        known = {chain[-1]: chain for chain in chains}
        chains = [known.get(chain[-1], chain) if chain else chain for chain in wanted]
    elif len(chains) > 2:
        names = [f"{len(chain)} joints, ending at {chain[-1].child}" for chain in chains]
        chains = [chains[index] for index in ask("Which one or two of these are the arms?", names)]
    if not 1 <= len(set(chains)) == len(chains) <= 2 or any(len(chain) < 5 for chain in chains):
        raise TeleopError(
            f"{urdf.name}: expected one arm or two, of 5 joints or more; name each one's tool with --tool"
        )
    for index, chain in enumerate(chains):
        if len(chain) > 7:
            starts = chain[-7:-4]
            question = (
                f"{len(chain)} joints lead to {chain[-1].child}. At which does the arm begin?"
            )
            first = (
                starts[0] if tools else starts[ask(question, [joint.name for joint in starts])[0]]
            )
            chains[index] = chain[chain.index(first) :]
    return chains


def _tool(urdf: Urdf, chain: Chain, given: Sequence[str]) -> str:
    fixed = [link for link in urdf.links if urdf.mount_of(link)[0] == chain[-1]]
    named = [
        link for pattern in _TOOL_NAMES for link in fixed if re.search(pattern, link, re.IGNORECASE)
    ]
    return next(iter([link for link in given if link in fixed] + named), chain[-1].child)


def _gripper(urdf: Urdf, chain: Chain) -> Gripper | None:
    beyond = [
        joint
        for joint in urdf.joints.values()
        if joint.moves
        and joint != chain[-1]
        and chain[-1] in urdf.chains[joint.child]
        and not joint.mimic
    ]
    if not 1 <= len(beyond) <= 2 or len({(joint.lower, joint.upper) for joint in beyond}) > 1:
        return None  # There is none, or it is a hand that one number cannot drive.
    first = beyond[0]
    if first.kind == "continuous" or first.lower >= first.upper:
        return None
    closed, opened = sorted((first.lower, first.upper), key=abs)
    if "knuckle" in "".join(joint.name for joint in urdf.joints.values()).lower():
        closed, opened = opened, closed  # A linkage gripper is open at zero.
    return Gripper(tuple(joint.name for joint in beyond), closed, opened, min(first.speed, 20.0))


def _pointing_frame(urdf: Urdf, chain: Chain, tool: str) -> Frame | None:
    """A frame on `tool` whose z points away from the wrist, unless its own does."""
    poses = urdf.poses({})
    wrist = next(
        (poses[j.child] for j in reversed(chain) if poses[j.child].distance_to(poses[tool]) > 0.02),
        None,
    )
    if wrist is None:
        return None
    outward = vector.scale(poses[tool].inverse().apply(wrist.p), -1.0)
    index = max(range(3), key=lambda i: abs(outward[i]))
    axis = vector.scale((vector.X, vector.Y, vector.Z)[index], 1.0 if outward[index] > 0 else -1.0)
    if vector.dot(axis, vector.Z) > 0.5:
        return None
    roll, pitch, yaw = (
        round(x, 6) + 0.0 for x in angles.to_rpy(quaternion.between(vector.Z, axis))
    )
    return Frame(parent=tool, rpy=(roll, pitch, yaw))


def find_arms(
    urdf: Urdf, tools: Sequence[str], ask: Ask
) -> tuple[dict[str, Arm], Mapping[str, Frame]]:
    """The arms by id, and any frames that their tools need. `tools` names links, to settle doubt."""
    chains = _choose(urdf, tools, ask)
    chains.sort(
        key=lambda chain: (
            "left" not in chain[-1].name.lower(),
            -urdf.pose_of(chain[1].child, {}).p[1],
        )
    )
    arms, frames = {}, {}
    for arm_id, side, chain in zip("LR", ("left", "right"), chains, strict=False):
        tool = _tool(urdf, chain, tools)
        if tool not in tools and (frame := _pointing_frame(urdf, chain, tool)):
            tool = f"{side}_tool_point"
            frames[tool] = frame
        arms[arm_id] = Arm(tuple(joint.name for joint in chain), tool, _gripper(urdf, chain))
    return arms, frames
