"""Cutting a demonstration into segments, and finding what each is relative to and must wait for."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from aim_teleop_ros.episodes.data import EpisodeData
from aim_teleop_ros.episodes.multiplying.contacts import Contact, Contacts
from aim_teleop_ros.episodes.multiplying.segments import Anchor, Carried, Frame, Kind, Segment
from aim_teleop_ros.episodes.multiplying.windows import NEAR, Window, find_windows, with_presenting
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.link.modes import HAND_MODES, RULES, Mode
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.scene import task
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.scene.goals import Goal
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.solids import DOWN, Solids

_OPENS = 0.005  # of a grip in a frame, by which a release is told from a trembling finger
_FALLS = round(1.5 * RATE)  # frames after its release, in which a part may move by itself
_STILL = (2e-4, 2e-3, 2e-3)  # m, rad and of the grip, from one frame to the next
_UNDER_WAY = 0.002  # m from where the tool gripped
_BESIDE = 0.01  # m between two parts' bounding spheres, within which one may depend on the other


class CannotMultiply(TeleopError):
    """A demonstration does something that its segments would not reproduce."""


def cut(episode: EpisodeData, robot: Robot, scene: Scene) -> list[Segment]:
    """Return the demonstration's segments, in the order in which they begin.

    Raises `CannotMultiply` if a goal is met by something other than a contact of a hand.
    """
    if not episode.parts[0]:
        raise CannotMultiply("it has no poses of the parts")
    cutter = _Cutter(episode, robot, scene)
    segments = cutter.segments()
    touched = {scene.base_of(each.part) for each in segments}
    for goal, before in zip(scene.goals, task.judge(scene, episode.parts[0]), strict=True):
        if not segments or (not before.verdict.met and touched.isdisjoint(cutter.objects_of(goal))):
            raise CannotMultiply(f"no hand carries or pushes {cutter.cast[goal.part]} to its goal")
    return segments


def _modes(recorded: Iterable[str]) -> Iterator[Mode]:
    """Yield the mode in which to play each frame. A pause changes no mode."""
    mode = Mode.FREE
    for each in recorded:
        if each:
            mode = Mode(each) if each in HAND_MODES else Mode.FREE
        yield mode


class _Cutter:
    def __init__(self, episode: EpisodeData, robot: Robot, scene: Scene) -> None:
        self._episode, self._robot, self._scene = episode, robot, scene
        self._contacts, self._last = Contacts(episode, robot, scene), len(episode) - 1
        asked = [episode.asked_at(frame) for frame in range(len(episode))]
        self._tools, self._grips, self._openings, self._modes = {}, {}, {}, {}
        for index, (arm_id, arm) in enumerate(robot.arms.items()):
            self._tools[arm_id] = [robot.urdf.pose_of(arm.tool, each) for each in asked]
            self._grips[arm_id] = self._openings[arm_id] = [1.0] * len(episode)
            if gripper := arm.gripper:
                self._grips[arm_id] = [gripper.grip(each[gripper.joints[0]]) for each in asked]
                self._openings[arm_id] = [*map(gripper.grip, episode.joints[gripper.joints[0]])]
            self._modes[arm_id] = list(_modes(each[index] for each in episode.modes))
        standings = task.judge(scene, episode.parts[-1])
        # For each part that a goal names, this has the one that took its place, which is usually itself.
        self.cast = {goal.part: s.part for goal, s in zip(scene.goals, standings, strict=True)}

    def objects_of(self, goal: Goal) -> set[str]:
        """Return the base of each body that `goal` is about."""
        names = (goal.part, *goal.condition.bodies)
        return {self._scene.base_of(self.cast.get(name, name)) for name in names}

    def segments(self) -> list[Segment]:
        windows = find_windows(self._episode, self._scene, self._contacts, self._tools)
        windows = [each for each in windows if self._matters(each)]
        for window, hold in itertools.product(windows, self._contacts.holds):
            bases = {self._scene.base_of(each.name) for each in self._anchors(window) if each}
            if hold.arm != window.arm and hold.part in bases and not window.partner:
                windows = with_presenting(windows, hold, window)
        return [self._segment(window, windows) for window in windows]

    def _matters(self, window: Window) -> bool:
        """Return False for a push of a part that no goal mentions, which is taken to be an accident."""
        is_named = any(window.part in self.objects_of(goal) for goal in self._scene.goals)
        return is_named or window.kind is not Kind.PUSH

    def _holds_of(self, part: str, first: int, last: int, arm: str = "") -> list[Contact]:
        holds = (
            each for each in self._contacts.holds if each.overlaps(Contact("", "", first, last))
        )
        return [each for each in holds if part in ("", each.part) and arm in ("", each.arm)]

    def _span(self, window: Window) -> tuple[int, int]:
        both = (window, window.partner or window)
        return min(each.first for each in both), max(each.last for each in both)

    def _anchor(self, name: str, frame: int) -> Anchor:
        poses = self._episode.parts[frame]
        return Anchor(name, poses[name]) if name in poses else Anchor(WORLD, IDENTITY)

    def _anchors(self, window: Window) -> tuple[Anchor, Anchor | None]:
        """Return the bodies that the start and the end of the window's motion follow."""
        part, (first, last) = window.part, self._span(window)
        own = self._anchor(part, first)
        match window.kind:
            case Kind.PICK:
                return own, None
            case Kind.PRESENT:
                return self._anchor(WORLD, first), None
            case Kind.JOINT:
                return own, self._anchor(self._scene.joints[part].parent, first)
            case Kind.PLACE:
                return self._anchor(self._destination(part, window.core[1]), first), None
            case Kind.PUSH:
                return own, self._anchor(self._destination(part, window.core[1]), first)
        holds = self._holds_of(part, first, last)
        start = own if min(each.first for each in holds) >= first else self._anchor(WORLD, first)
        if (released := max(each.last for each in holds)) > last:
            return start, None
        end = self._anchor(self._destination(part, released), first)
        return (start, end) if self._contacts.has_moved(part, first, released) else (end, None)

    def _destination(self, part: str, released: int) -> str:
        """Return the body that a goal puts the part on or into, or else the one that it is put down on."""
        scene, poses = self._scene, self._episode.parts[released]
        contacts = (*self._contacts.holds, *self._contacts.pushes)
        is_last = not any(each.part == part and each.first > released for each in contacts)
        standings = task.judge(scene, self._episode.parts[min(released + _FALLS, self._last)])
        judged = zip(scene.goals, standings, strict=True)
        met = [goal for goal, each in judged if each.part == part and each.verdict.met]
        own = [goal for goal in scene.goals if self.cast[goal.part] == part]
        is_pushed = any(
            each.part == part and each.last == released for each in self._contacts.pushes
        )
        if goals := met or (own if is_last or is_pushed else []):
            bodies = (self.cast.get(each, each) for each in goals[0].condition.bodies)
            return min(bodies, key=lambda name: poses.get(name, IDENTITY).distance_to(poses[part]))
        others = (each for each in scene.parts if scene.base_of(each.name) != part)
        drops = [
            (Solids(b.solids).first_hit(poses[b.name], poses[part].p, DOWN), b.name) for b in others
        ]
        return min([(np.inf, ""), *drops])[1]

    def _segment(self, window: Window, windows: list[Window]) -> Segment:
        arm, part, first, last = window.arm, window.part, window.first, window.last
        (anchor, destination), parts = self._anchors(window), self._episode.parts
        holds, carried = self._holds_of(part, first, last, arm), None
        for hold in self._holds_of("", first, first, arm) if window.kind is not Kind.PICK else ():
            tool = self._robot.urdf.pose_of(
                self._robot.arms[arm].tool, self._episode.measured_at(first)
            )
            carried = Carried(hold.part, tool.inverse() @ parts[first][hold.part])
        releases = window.kind is not Kind.PICK or window.core[0] < window.core[1]
        opens = tuple(self._opening(e, first) for e in holds if e.last <= last and releases)
        gripped = (each for each in holds if each.first >= first and not carried)
        # The other hand comes to a part that is held out only once that is there.
        is_awaited = window.kind in (Kind.SHARED, Kind.PRESENT)
        shares = self._shares(window) if destination else [0.0] * len(parts)
        modes = {mode for each in holds for mode in self._modes[arm][each.first : each.last]}
        settles = opens[-1] if opens and not window.partner else self._span(window)[1]
        return Segment(
            kind=window.kind,
            arm=arm,
            part=part,
            first=first,
            frames=tuple(self._frames(window, shares)),
            anchor=anchor,
            destination=destination,
            carried=carried,
            touches=(first - is_awaited) if carried else window.core[0],
            grips=tuple(min(last, self._gripping(each)) for each in gripped),
            opens=opens,
            linked=self._linked(window),
            settled=parts[settles][part],
            is_centred=any(RULES[mode].locks_to_fixture for mode in modes),
            goals=self._goals_met(window),
            leader=min(windows.index(window), windows.index(window.partner or window)),
            related=frozenset(n for n, other in enumerate(windows) if self._relates(window, other)),
        )

    def _frames(self, window: Window, shares: list[float]) -> Iterator[Frame]:
        arm, parts = window.arm, self._episode.parts
        tools, grips, openings = self._tools[arm], self._grips[arm], self._openings[arm]
        for now in range(window.first, window.last + 1):
            then, part = min(now + 1, self._last), parts[now][window.part]
            pairs = (tools[now], tools[then]), (part, parts[then][window.part])
            changes = (
                max(a.distance_to(b) for a, b in pairs),
                max(a.angle_to(b) for a, b in pairs),
                max(abs(each[then] - each[now]) for each in (grips, openings)),
            )
            is_pause = all(x < most for x, most in zip(changes, _STILL, strict=True))
            is_pause &= self._modes[arm][now] == self._modes[arm][then]
            yield Frame(tools[now], grips[now], self._modes[arm][now], part, shares[now], is_pause)

    def _shares(self, window: Window) -> list[float]:
        """Return, for every frame, the share of the part's way from its anchor to its destination."""
        first, last = window.core if window.partner is None else self._span(window)
        poses = [each[window.part] for each in self._episode.parts[first : last + 1]]
        radius = self._scene.bodies[window.part].radius
        steps = [a.distance_to(b) + radius * a.angle_to(b) for a, b in itertools.pairwise(poses)]
        along = np.cumsum([0.0, *steps])
        # A part that is carried is lifted and put down as it was shown, and turns in between.
        margin = min(NEAR, along[-1] / 4.0) if window.partner else 0.0
        shares = ((along - margin) / (along[-1] - 2.0 * margin + 1e-9)).clip(0.0, 1.0)
        if window.partner:
            shares = shares * shares * (3.0 - 2.0 * shares)
        return list(np.pad(shares, (first, self._last - last), "edge").tolist())

    def _opening(self, hold: Contact, since: int) -> int:
        """Return the frame at which the fingers are first told to open, to end `hold`."""
        grips, frame = self._grips[hold.arm], hold.last
        width = self._openings[hold.arm][hold.last]
        while frame > max(since, hold.first) and (
            grips[frame] > width or grips[frame] > grips[frame - 1] + _OPENS
        ):
            frame -= 1
        return frame

    def _gripping(self, hold: Contact) -> int:
        """Return the frame at which the demonstration first relies on `hold`."""
        tools, others = self._tools[hold.arm], self._holds_of(hold.part, hold.first, hold.first)
        latest = min(self._opening(each, hold.first) for each in others)
        frames = range(hold.first, latest)
        return next(
            (n for n in frames if tools[n].distance_to(tools[hold.first]) > _UNDER_WAY), latest
        )

    def _linked(self, window: Window) -> tuple[int, int] | None:
        """Return the frames between which the two tools move the part, and keep their relative pose."""
        holds = self._holds_of(window.part, *self._span(window))
        if window.partner is None or len(holds) != 2:
            return None
        first = max(self._gripping(each) for each in holds)
        last = min(self._opening(each, each.first) for each in holds)
        if first >= last or not self._contacts.has_moved(window.part, first, last):
            return None
        ours, theirs = (self._tools[each.arm][first : last + 1] for each in holds)
        start, *later = (a.inverse() @ b for a, b in zip(ours, theirs, strict=True))
        is_rigid = all(p.distance_to(start) < 0.01 and p.angle_to(start) < 0.05 for p in later)
        return (first, last) if is_rigid else None

    def _goals_met(self, window: Window) -> tuple[int, ...]:
        first, last = self._span(window)
        is_still_held = any(each.last > last for each in self._holds_of(window.part, last, last))
        if window.last < last or is_still_held:
            return ()
        before, after = (task.judge(self._scene, self._episode.parts[n]) for n in (first, last))
        met = (n for n, each in enumerate(after) if each.verdict.met and each.part == window.part)
        return tuple(n for n in met if window.kind is Kind.PLACE or not before[n].verdict.met)

    def _relates(self, a: Window, b: Window) -> bool:
        """Return whether two windows of different arms may depend on each other."""
        if a.arm == b.arm:
            return False
        if any(self._scene.base_of(x.part) in self._needs(y) for x, y in ((a, b), (b, a))):
            return True
        reach = sum(self._scene.bodies[each.part].radius for each in (a, b)) + _BESIDE
        places = itertools.product(self._resting_places(a), self._resting_places(b))
        return any(ours.distance_to(theirs) < reach for ours, theirs in places)

    def _resting_places(self, window: Window) -> list[Pose]:
        return [self._episode.parts[frame][window.part] for frame in window.core]

    def _needs(self, window: Window) -> set[str]:
        """Return the objects that a window's motion follows, or whose goals must come before its own."""
        goals, names = self._scene.goals, {window.part}
        names |= {each.name for each in self._anchors(window) if each}
        for goal in goals if window.kind is not Kind.PICK else ():
            if self.cast[goal.part] == window.part:
                names |= {self.cast[goals[n].part] for n in goal.after}
                names |= {self.cast[name] for name in (goal.mates.parts if goal.mates else ())}
        return {self._scene.base_of(name) for name in names}
