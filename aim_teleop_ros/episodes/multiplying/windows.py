"""Choosing the frames of a demonstration that are kept around each contact."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aim_teleop_ros.episodes.data import EpisodeData
from aim_teleop_ros.episodes.multiplying.contacts import Contact, Contacts
from aim_teleop_ros.episodes.multiplying.segments import Kind
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot import convex
from aim_teleop_ros.scene.model import Scene

NEAR = 0.045  # m from where a contact begins or ends, within which the motion is kept


@dataclass(eq=False)
class Window:
    """One arm's frames from `first` to `last`. It cannot be cut any nearer than its `core`."""

    kind: Kind
    arm: str
    part: str
    first: int
    last: int
    core: tuple[int, int]
    partner: "Window | None" = None  # the other arm's, if both hold the part

    def overlaps(self, other: "Window") -> bool:
        return self.first < other.last and other.first < self.last


def find_windows(
    episode: EpisodeData, scene: Scene, contacts: Contacts, tools: Mapping[str, Sequence[Pose]]
) -> list[Window]:
    """Return the windows in the order in which they begin. `tools` has each arm's commanded poses."""
    windows = list[Window]()
    for hold in contacts.holds:
        path = tools[hold.arm]
        if hold.part in scene.joints:
            windows.append(_whole(Kind.JOINT, hold, path))
            continue
        near, lifted = _around(path, hold.first, 0, hold.last, NEAR)
        solids = scene.bodies[hold.part].solids_at(episode.parts[hold.last][hold.part])
        # A long part must start outside its hole.
        height = float(np.ptp(convex.corners(solids)[:, 2]))
        over, gone = _around(path, hold.last, lifted, len(path) - 1, max(NEAR, height))
        if contacts.has_moved(*hold[1:]):
            windows.append(Window(Kind.PICK, *hold[:2], near, lifted, (hold.first, hold.first)))
            windows.append(Window(Kind.PLACE, *hold[:2], over, gone, (hold.last, hold.last)))
        else:
            windows.append(_whole(Kind.PICK, hold, path))
    for push in contacts.pushes:
        own = (each for each in windows if each.arm == push.arm)
        # A part that the fingers nudge as they close or leave is nudged in the copies too.
        if not any(each.first <= push.first and push.last <= each.last for each in own):
            kind = Kind.JOINT if push.part in scene.joints else Kind.PUSH
            windows.append(_whole(kind, push, tools[push.arm]))
    for a, b in itertools.combinations(contacts.holds, 2):
        if a.part == b.part and a.overlaps(b) and a.part not in scene.joints:
            windows = _with_shared(windows, a, b)
    return _clipped(windows)


def with_presenting(windows: list[Window], hold: Contact, during: Window) -> list[Window]:
    """Add a window in which `hold` keeps its motion, because the other arm works on its part `during`."""
    own = [each for each in windows if each.arm == hold.arm]
    first = max([during.first, *(each.last for each in own if each.first <= during.first)])
    last = min([during.last, hold.last, *(each.first for each in own if each.first > during.first)])
    if hold.first < first < last:
        windows = [*windows, Window(Kind.PRESENT, *hold[:2], first, last, (first, last))]
    return sorted(windows, key=lambda each: each.first)


def _whole(kind: Kind, contact: Contact, path: Sequence[Pose]) -> Window:
    near = _around(path, contact.first, 0, contact.first, NEAR)[0]
    gone = _around(path, contact.last, contact.last, len(path) - 1, NEAR)[1]
    return Window(kind, *contact[:2], near, gone, (contact.first, contact.last))


def _around(path: Sequence[Pose], at: int, first: int, last: int, reach: float) -> tuple[int, int]:
    """Return the frames at which the tool comes within `reach` of its place in frame `at`, and leaves."""
    start = end = at
    while start > first and path[start].distance_to(path[at]) < reach:
        start -= 1
    while end < last and path[end].distance_to(path[at]) < reach:
        end += 1
    return start, end


def _with_shared(windows: list[Window], a: Contact, b: Contact) -> list[Window]:
    """Replace the windows around the time in which both `a` and `b` hold a part, by one for each arm."""
    both = max(a.first, b.first), min(a.last, b.last)
    span, members = Window(Kind.SHARED, "", a.part, both[0] - 1, both[1] + 1, both), list[Window]()
    own = [each for each in windows if each.part == a.part]
    while more := [each for each in own if each not in members and each.overlaps(span)]:
        members += more
        span.first = min(span.first, *(each.first for each in more))
        span.last = max(span.last, *(each.last for each in more))
    shared = []
    for hold in (a, b):
        mine = [each for each in members if each.arm == hold.arm]
        core = [frame for each in (span, *mine) for frame in each.core]
        window = replace(span, arm=hold.arm, core=(min(core), max(core)))
        if hold.first >= span.first:  # An arm that brings the part is there from the beginning.
            window.first = min(each.first for each in mine)
        if hold.last <= span.last:
            window.last = max(each.last for each in mine)
        shared.append(window)
    shared[0].partner, shared[1].partner = shared[1], shared[0]
    return [each for each in windows if each not in members] + shared


def _clipped(windows: list[Window]) -> list[Window]:
    """Shorten the windows of each arm where they overlap."""
    for arm in {each.arm for each in windows}:
        own = sorted((each for each in windows if each.arm == arm), key=lambda each: each.core)
        for before, after in itertools.pairwise(own):
            if before.last > after.first:
                least, most = max(before.core[1], after.first), min(after.core[0], before.last)
                before.last = after.first = (least + most) // 2
    return sorted((each for each in windows if each.first < each.last), key=lambda each: each.first)
