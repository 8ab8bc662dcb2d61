"""Splitting off validation episodes, so that no layout is both trained on and validated on."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from aim_teleop_ros.episodes.export.selection import Source
from aim_teleop_ros.episodes.notes import Notes
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import quaternion, vector

_SAME = 0.0002  # m within which every part starts, on one layout
_LEVER = 0.02  # m along a part's x axis at which a turn is measured


def split(sources: Sequence[Source], share: float) -> tuple[list[Source], list[Source]]:
    """Return the training episodes, and about that `share` of the episodes for validation.

    Raises `TeleopError` if all of them have the same layout.
    """
    # The episodes' fingerprints put the layouts in an arbitrary order that is the same each time.
    layouts = sorted(
        _layouts(sources), key=lambda it: min(sources[n].episode.edit.recording for n in it)
    )
    if len(layouts) < 2:
        raise TeleopError(
            "every episode starts from the same layout, so none can be kept apart for validation; "
            "record or multiply more layouts, or leave out --val"
        )
    wanted, chosen = share * len(sources), set[int]()
    for members in layouts:
        is_nearer = abs(len(chosen) + len(members) - wanted) < abs(len(chosen) - wanted)
        if is_nearer and len(chosen) + len(members) < len(sources):
            chosen.update(members)
    smallest = min(layouts, key=len)
    chosen = chosen or set(smallest)
    training = [each for n, each in enumerate(sources) if n not in chosen]
    return training, [sources[n] for n in sorted(chosen)]


def _places(notes: Notes) -> list[float]:
    """Return each part's place on the table and its heading. Its height changes as it settles."""
    poses = (pose for _, pose in sorted(notes.start_poses.items()))
    headings = ((p, quaternion.rotate(wxyz, vector.X)) for p, wxyz in poses)
    return [x for p, heading in headings for x in (*p[:2], *vector.scale(heading, _LEVER))]


def _layouts(sources: Sequence[Source]) -> list[list[int]]:
    """Group the episodes' indices by layout. An episode whose parts are not known has one of its own."""
    from scipy.cluster.hierarchy import DisjointSet  # scipy is slow to import
    from scipy.spatial import KDTree

    groups, by_parts = DisjointSet(range(len(sources))), defaultdict[object, list[int]](list)
    seeded: dict[tuple[str, int], int] = {}
    for index, notes in enumerate(each.episode.recorded for each in sources):
        if notes.parts:
            by_parts[frozenset(notes.parts)].append(index)
        if notes.parts and notes.simulated:  # A part may have been nudged before the start.
            groups.merge(index, seeded.setdefault((notes.cell, notes.seed), index))
    for members in by_parts.values():
        places = [_places(sources[index].episode.recorded) for index in members]
        distinct, firsts, which = np.unique(places, True, True, axis=0)
        for index, each in zip(members, which.ravel(), strict=True):
            groups.merge(index, members[firsts[each]])
        for a, b in KDTree(distinct).query_pairs(_SAME, np.inf):
            groups.merge(members[firsts[a]], members[firsts[b]])
    return [sorted(each) for each in groups.subsets()]
