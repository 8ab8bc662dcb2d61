"""Message definitions: those that a bag carries, or else Jazzy's and our own."""

import re
from functools import cache

from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from aim_teleop_ros.resources import SHARE


@cache
def known_types() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    ours = {}
    for path in sorted((SHARE / "msg").glob("*.msg")):
        ours.update(get_types_from_msg(path.read_text("utf-8"), f"aim_teleop/msg/{path.stem}"))
    store.register(ours)
    return store


@cache
def types_for(name: str, encoding: str, definition: str) -> Typestore | None:
    """Return a store that decodes the type `name`, from the bag's `definition` or else a known one.

    Each definition has a store of its own, since two in one bag may disagree on a type that they share.
    """
    try:
        if encoding == "ros2msg":
            types = get_types_from_msg(definition, name)
        else:
            types = {}
            for part in filter(str.strip, re.split(r"={80}\nIDL: .*\n", definition)):
                types.update(get_types_from_idl(part))
        store = get_typestore(Stores.EMPTY)
        store.register(types)
        store.get_msgdef(name)
    except Exception:  # rosbags has no one error for a definition that it cannot use.
        return known_types() if name in known_types().fielddefs else None
    return store if definition.strip() or name not in known_types().fielddefs else known_types()
