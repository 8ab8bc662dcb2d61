"""Reports a bag of our stack that lacks the topics which most of the rules need."""

from collections.abc import Set

from aim_teleop_ros.bags import topics

_NEEDED = {
    "teleop/status": "the states",
    "teleop/targets": "the senders' input",
    "teleop/tick": "the control loop's timing",
}


def lacking_topics(recorded: Set[str]) -> list[str]:
    """Return a note for each stack whose topics are not all among the `recorded` ones.

    A stack is recognised by its topics for rviz2. They have standard types, so a recorder keeps
    them even where it cannot load ours.
    """
    namespaces = {
        name.removesuffix(each.name)
        for name in recorded
        for each in topics.FOR_RVIZ
        if name.endswith(f"/{each.name}")
    }
    notes = []
    for namespace in sorted(namespaces):
        lacking = {
            namespace + n: what for n, what in _NEEDED.items() if namespace + n not in recorded
        }
        if lacking:
            notes.append(
                f"it lacks {_listed(list(lacking))}, so {_listed(list(lacking.values()))} could not "
                "be judged; record with record:=FOLDER, or with `./run ros2 bag record -a`, which "
                "can load aim_teleop's message types"
            )
    return notes


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
