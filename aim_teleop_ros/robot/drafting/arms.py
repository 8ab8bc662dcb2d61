"""Identifies a robot's arms from the structure and the link lengths of its kinematic tree."""

import itertools
import re
from collections import Counter

import numpy as np

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.geometry import quaternion
from aim_teleop_ros.robot.drafting.questions import Answers, Question
from aim_teleop_ros.robot.drafting.skeleton import Skeleton, is_free
from aim_teleop_ros.robot.urdf import Joint

Chain = tuple[Joint, ...]

FEWEST, MOST = 5, 7  # joints in an arm
_FINGER_SHARE = 0.3  # a finger's joints span at most this fraction of its limb's length
_FINGER_TRAVEL = 0.15  # m, at most
_JAW_TRAVEL = 3.2  # rad, at most
_FULL_TURN = 6.2  # rad, as makers round it
_MOST_OPTIONS = 12


def _length(skeleton: Skeleton, chain: Chain) -> float:
    return sum(skeleton.distance(a.child, b.child) for a, b in itertools.pairwise(chain))


def _is_a_jaw(skeleton: Skeleton, chain: Chain) -> bool:
    """Return whether the last joint of an unbranched chain moves a single finger, and not a wrist."""
    joint, rest = chain[-1], skeleton.rest
    travel = joint.upper - joint.lower
    if joint.kind == "prismatic":
        return travel < _FINGER_TRAVEL
    # A jaw may have no limits, or its motor's. Its shape then decides, if enough joints remain.
    if travel > _JAW_TRAVEL and (travel < _FULL_TURN or len(chain) == FEWEST):
        return False
    pivot = np.array(rest[joint.child].p)
    axis = np.array(quaternion.rotate(rest[joint.child].wxyz, joint.axis))
    own = skeleton.points(joint.child, rest) - pivot
    onward = (own.min(axis=0) + own.max(axis=0)) / 2
    if np.linalg.norm(onward) < 0.005:
        onward = pivot - rest[chain[-2].child].p
    if abs(onward @ axis) >= 0.8 * np.linalg.norm(onward):
        return False  # It is a roll joint.
    # A jaw swings to one side of where it shuts, or has a fixed finger that reaches as far as it.
    if travel < 2.3 and min(abs(joint.lower), abs(joint.upper)) < 0.25 * travel:
        return True
    onward -= axis * (onward @ axis)
    onward /= np.linalg.norm(onward)
    fixed = skeleton.points(chain[-2].child, rest) - pivot
    reach = (own @ onward).max()
    return bool(reach > 0.03 and (fixed @ onward).max() > 0.8 * reach)


def _limbs(skeleton: Skeleton) -> list[Chain]:
    """Return the chain of independent joints from the root to each branch's end, without fingers."""
    limbs: dict[str, Chain] = {}
    pending: list[tuple[str, Chain]] = [(skeleton.urdf.root, ())]
    while pending:
        body, chain = pending.pop()
        onward = skeleton.joints_on[body]
        if len(onward) > 1 and len(chain) >= FEWEST - 1:
            longest = max(skeleton.spans[joint.child] for joint in onward)
            is_a_palm = longest < _FINGER_SHARE * _length(skeleton, chain)
            if is_a_palm and not _leads_to_a_palm(skeleton, onward):
                limbs[chain[-1].name] = chain
                continue
        pending += [(j.child, (*chain, j) if is_free(j) else chain) for j in reversed(onward)]
        if chain and not onward:
            # A joint that only mimics, on a branch of its own, ends no limb.
            limbs.setdefault(chain[-1].name, chain)
    inner = {joint.name for chain in limbs.values() for joint in chain[:-1]}
    ends = [chain for name, chain in limbs.items() if name not in inner]
    return [_without_lone_finger(skeleton, chain) for chain in ends]


def _leads_to_a_palm(skeleton: Skeleton, onward: list[Joint]) -> bool:
    """Return whether one branch continues the wrist, while the others are only mounts."""
    counts = sorted(len(skeleton.beyond(joint.child)) for joint in onward)
    return counts[-1] >= 3 and counts[-2] == 0


def _without_lone_finger(skeleton: Skeleton, chain: Chain) -> Chain:
    is_last = len(chain) >= FEWEST and len(skeleton.joints_on[chain[-1].child]) < 2
    return chain[:-1] if is_last and _is_a_jaw(skeleton, chain) else chain


def _own_joints(limbs: list[Chain]) -> list[Chain]:
    """Remove from each limb the joints that it shares with another limb, such as a waist's.

    A short branch, such as a camera's mount, counts as a limb only if the other is too long for an
    arm.
    """
    uses = Counter(joint.name for limb in limbs for joint in limb)
    alone = [tuple(joint for joint in limb if uses[joint.name] == 1) for limb in limbs]
    long = [limb for limb, own in zip(limbs, alone, strict=True) if len(own) > 2]
    uses = Counter(joint.name for limb in long for joint in limb)
    whole = [tuple(joint for joint in limb if uses[joint.name] == 1) for limb in limbs]
    return [
        own if len(own) <= 2 or (len(each) > MOST and len(own) >= FEWEST) else each
        for own, each in zip(alone, whole, strict=True)
    ]


def _without_legs(skeleton: Skeleton, limbs: list[Chain]) -> list[Chain]:
    """Drop short limbs, such as a neck, and legs, which begin and end below two other limbs."""
    longest = max((_length(skeleton, limb) for limb in limbs), default=0.0)
    limbs = [each for each in limbs if len(each) > 2 and _length(skeleton, each) > 0.35 * longest]
    heights = np.array([[skeleton.rest[each[i].child].p[2] for i in (0, -1)] for each in limbs])
    return [
        limb
        for limb, (top, bottom) in zip(limbs, heights, strict=True)
        if top - bottom < 0.5 * _length(skeleton, limb)
        or (heights > np.add((top, bottom), 0.2 * longest)).all(axis=1).sum() < 2
    ]


def _chain_to(skeleton: Skeleton, tool: str, limbs: list[Chain]) -> Chain:
    if tool not in skeleton.urdf.links:
        raise TeleopError(f"--tool {tool} is not a link; {expected(tool, skeleton.urdf.links)}")
    chain = tuple(filter(is_free, skeleton.urdf.chains[tool]))
    shared = (tuple(joint for joint in limb if joint in chain) for limb in limbs)
    own = max(shared, key=len, default=())
    return chain[chain.index(own[0]) :] if own else chain


def _from_its_first_joint(skeleton: Skeleton, chain: Chain, answers: Answers) -> Chain:
    """Return `chain` without the joints of any rail, lift or mobile base that carries the arm."""
    whole = tuple(filter(is_free, skeleton.urdf.chains[chain[-1].child]))
    for index, joint in enumerate(whole):
        if joint.name in answers.first_joints:
            return whole[index:]
    slides = [i for i, joint in enumerate(chain[: -MOST + 1]) if joint.kind == "prismatic"]
    if slides and (slides[0] == 0 or len(chain) > MOST):
        is_planar = slides[:2] == [0, 1] and len(slides) == 2 and len(chain) > MOST + 1
        if chain[slides[-1] + 1].kind != "prismatic":  # or else they are a telescope's first stages
            chain = chain[slides[-1] + 1 + is_planar :]
    if len(chain) > MOST:
        options = {f"--first-joint {chain[i].name}": chain[i:] for i in range(-MOST, 1 - FEWEST)}
        if len(chain) == MOST + 1:  # The last may be a finger's.
            options[f"--tool {chain[-2].child}"] = chain[:-1]
        text = f"{len(chain)} joints lead to {chain[-1].child}. Where does the arm begin or end?"
        chain = answers.choose(text, options)
    return chain


def _side(skeleton: Skeleton, chain: Chain) -> tuple[bool, float]:
    """Return a sort key that puts the left arm first. Names count first, as a robot may not face x."""
    is_left = re.search(r"left|(^|_)l(_|$)|(?-i:^L[A-Z_])", chain[-1].name, re.IGNORECASE)
    return not is_left, -skeleton.rest[chain[1].child].p[1]


def find_arms(skeleton: Skeleton, answers: Answers) -> list[Chain]:
    """Return the joints of one or two arms, the left one first. Raises TeleopError if it cannot."""
    urdf, limbs = skeleton.urdf, _own_joints(_limbs(skeleton))
    for name in answers.first_joints:
        if name not in urdf.joints:
            raise TeleopError(f"--first-joint {name} is not a joint; {expected(name, urdf.joints)}")
    limbs = [tuple(itertools.takewhile(lambda j: j.name not in answers.closed, x)) for x in limbs]
    if answers.tools:
        chains = [_chain_to(skeleton, tool, limbs) for tool in answers.tools]
    else:
        limbs = _without_legs(skeleton, limbs)
        chains = [limb for limb in limbs if len(limb) >= FEWEST]
        chains = chains or sorted(limbs, key=len)[-1:]
    if len(chains) > 2 and not answers.tools:
        options = [f"--tool {chain[-1].child}" for chain in chains[:_MOST_OPTIONS]]
        chosen = answers.ask(Question("Which one or two of these limbs are the arms?", options))
        chains = [chains[index] for index in dict.fromkeys(chosen)]
    if not 1 <= len(chains) <= 2 or not all(chains):
        raise TeleopError(
            f"{urdf.name}: expected one arm or two, of {FEWEST} joints or more; "
            "name each one's tool with --tool"
        )
    chains = [_from_its_first_joint(skeleton, chain, answers) for chain in chains]
    for chain in chains:
        if not FEWEST <= len(chain) <= MOST:
            raise TeleopError(
                f"{urdf.name}: the arm from {chain[0].name} to {chain[-1].name} has {len(chain)} "
                f"joints, and an arm needs {FEWEST} to {MOST}; if it begins or ends elsewhere, "
                "say where with --first-joint or --tool"
            )
    if len(chains) == 2 and (shared := [joint.name for joint in chains[0] if joint in chains[1]]):
        raise TeleopError(
            f"{urdf.name}: both arms would have {shared[-1]}; give one --tool for each"
        )
    for name in set(answers.first_joints) - {chain[0].name for chain in chains}:
        raise TeleopError(f"--first-joint {name} leads to no arm; name that arm's tool with --tool")
    return sorted(chains, key=lambda chain: _side(skeleton, chain))
