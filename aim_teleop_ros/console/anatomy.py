"""Everyday names for a robot's links and joints, such as "the elbow"."""

import math
import re

from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.fingers import links_after
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.senders.hands import arm_name


def _arm_words(robot: Robot, arm_id: str) -> dict[str, str]:
    """Return a noun for each joint and link. The elbow follows the longest link of the first half."""
    arm, urdf = robot.arms[arm_id], robot.urdf
    poses = urdf.poses(robot.home)
    places = [poses[urdf.joints[name].child].p for name in arm.joints]
    numbers = range(1, min(len(places), len(places) // 2 + 1))
    elbow = max(numbers, key=lambda n: math.dist(places[n], places[n - 1]), default=0)
    words = {}
    for number, name in enumerate(arm.joints):
        side = (number > elbow) - (number < elbow)
        words[name] = f"{('elbow', 'wrist', 'shoulder')[side]} (joint {number + 1})"
        link = ("forearm", "wrist", "shoulder")[side] if number != elbow - 1 else "upper arm"
        links = links_after(robot, (name,))
        words |= dict.fromkeys(links, "hand" if name == arm.joints[-1] else link)
    fingers = arm.gripper.joints if arm.gripper else ()
    return words | dict.fromkeys((*fingers, *links_after(robot, fingers)), "gripper")


class Anatomy:
    """Finds the names of one robot's links and joints, and of one scene's bodies, in a text."""

    def __init__(self, robot: Robot, scene: Scene) -> None:
        self._arm_count = len(robot.arms)
        self._words = dict.fromkeys(robot.urdf.links, ("", "robot's body"))
        for arm in robot.arms:
            self._words |= {name: (arm, noun) for name, noun in _arm_words(robot, arm).items()}
        self._words.pop("world", None)
        names = {*self._words, *scene.part_names, *(each.name for each in scene.furniture)}
        choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        # A name is a whole word, outside any path. After an article, it is an ordinary noun.
        self._name = re.compile(rf"(?<![\w/.-])(?<![Tt]he )(?<!\ba )({choices})(?![\w/-]|\.\w)")

    def named_in(self, text: str) -> list[str]:
        """Return the links, joints and bodies that the text names."""
        return self._name.findall(text)

    def plain(self, text: str, own_arm: str = "") -> str:
        """Return `text` with everyday names for links and joints, saying which arm unless it is `own_arm`."""

        def words(found: re.Match[str]) -> str:
            if found[0] not in self._words:
                return found[0]
            arm_id, noun = self._words[found[0]]
            is_other = arm_id not in ("", own_arm) and self._arm_count > 1
            owner = f"{arm_name(arm_id, self._arm_count).lower()}'s " if is_other else ""
            return f"the {owner}{noun}"

        return self._name.sub(words, text)
