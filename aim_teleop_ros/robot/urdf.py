"""Parses a URDF into a tree of links and joints, and computes forward kinematics in plain Python."""

import contextlib
import math
import xml.etree.ElementTree as ET
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.files import read_text
from aim_teleop_ros.geometry import IDENTITY, Pose, Vector, angles, quaternion, vector
from aim_teleop_ros.geometry.shapes import GREY, Shape

MAX_BYTES = 16 << 20
MAX_LINKS = 20_000
MAX_CHAIN = 200  # joints from the root to any link
MAX_NESTING = 50  # levels of XML
FILE = "file://"
_KINDS = ("revolute", "continuous", "prismatic", "fixed", "floating", "planar")
_Materials = Mapping[str | None, ET.Element]  # by name


@dataclass(frozen=True, slots=True)
class Link:
    name: str
    mass: float  # kg
    link_from_inertia: Pose
    inertia: tuple[float, ...]  # kg m^2: ixx, iyy, izz, ixy, ixz, iyz
    visuals: tuple[Shape, ...]
    collisions: tuple[Shape, ...]


@dataclass(frozen=True, slots=True)
class Mimic:
    joint: str
    multiplier: float
    offset: float


@dataclass(frozen=True, slots=True)
class Joint:
    name: str
    kind: str  # "revolute", "continuous", "prismatic" or "fixed"
    parent: str
    child: str
    origin: Pose
    axis: Vector
    lower: float  # rad or m; infinite if there is no limit, as are the next three
    upper: float
    speed: float
    effort: float  # N m or N
    mimic: Mimic | None  # always refers to a moving joint that is not itself a mimic
    friction: float | None = None  # N m or N, if the URDF gives it
    damping: float | None = None

    @property
    def moves(self) -> bool:
        return self.kind != "fixed"

    @property
    def has_limits(self) -> bool:
        return math.isfinite(self.upper - self.lower)

    @property
    def driver(self) -> str:
        """The name of the joint that this one mimics, or else its own name."""
        return self.mimic.joint if self.mimic else self.name

    def position(self, positions: Mapping[str, float]) -> float:
        """Return this joint's entry in `positions`, or else its mimicked position, or else 0."""
        if self.name in positions or self.mimic is None:
            return positions.get(self.name, 0.0)
        return positions.get(self.mimic.joint, 0.0) * self.mimic.multiplier + self.mimic.offset

    def parent_from_child(self, positions: Mapping[str, float]) -> Pose:
        if not self.moves:
            return self.origin
        if self.kind == "prismatic":
            return self.origin @ Pose(vector.scale(self.axis, self.position(positions)))
        return self.origin @ Pose(wxyz=quaternion.about(self.axis, self.position(positions)))


@dataclass(frozen=True, slots=True)
class Urdf:
    name: str
    text: str
    root: str
    links: dict[str, Link]
    joints: dict[str, Joint]  # parents before children
    chains: dict[str, tuple[Joint, ...]]  # for each link, the joints from the root to it

    @property
    def shapes(self) -> list[Shape]:
        return [shape for link in self.links.values() for shape in link.visuals + link.collisions]

    def pose_of(self, link: str, positions: Mapping[str, float]) -> Pose:
        """Return `root_from_link` for `link`, at the given joint `positions`."""
        pose = IDENTITY
        for joint in self.chains[link]:
            pose = pose @ joint.parent_from_child(positions)
        return pose

    def poses(self, positions: Mapping[str, float]) -> dict[str, Pose]:
        """Return `root_from_link` for every link, at the given joint `positions`."""
        poses = {self.root: IDENTITY}
        for joint in self.joints.values():
            poses[joint.child] = poses[joint.parent] @ joint.parent_from_child(positions)
        return poses

    def mount_of(self, link: str) -> tuple[Joint | None, Pose]:
        """Return the last moving joint before `link`, and the link's pose in that joint's child link."""
        pose = IDENTITY
        for joint in reversed(self.chains[link]):
            if joint.moves:
                return joint, pose
            pose = joint.origin @ pose
        return None, pose


def read_urdf(path: str | Path) -> Urdf:
    """Read a plain URDF file. To expand xacro and locate meshes, use `read_description` instead."""
    return parse_urdf(read_text(path, MAX_BYTES), str(path))


def parse_xml(text: str) -> ET.Element:
    """Parse `text`. Raises ValueError if it is invalid, or nested too deeply for recursive code."""
    try:
        root = ET.fromstring(text.lstrip())
    except ET.ParseError as error:
        raise ValueError(f"not valid XML ({error})") from None
    level = [root]
    for _ in range(MAX_NESTING):
        level = [child for element in level for child in element]
    if level:
        raise ValueError(f"its elements are nested deeper than the limit of {MAX_NESTING} levels")
    return root


@lru_cache(maxsize=8)
def parse_urdf(text: str, source: str = "robot description") -> Urdf:
    """Parse `text`, or raise a TeleopError that names `source`. Floating and planar joints are fixed."""
    try:
        robot = parse_xml(text)
        if robot.tag != "robot" or any("xacro" in element.tag for element in robot.iter()):
            raise ValueError("not a plain URDF; expected a <robot> element, with xacro expanded")
        colours = {each.get("name"): each for each in robot.findall("material")}
        links = [_link(element, colours) for element in robot.findall("link")]
        joints = [_joint(element) for element in robot.findall("joint")]
        return _tree(robot.get("name", "robot"), text, links, joints)
    except ValueError as error:
        raise TeleopError(f"{source}: {error}") from None


def _tree(name: str, text: str, links: list[Link], joints: list[Joint]) -> Urdf:
    if not links:
        raise ValueError(
            "it has no links; if it only defines macros, give the file that calls them"
        )
    if len(links) > MAX_LINKS:
        raise ValueError(f"it has {len(links)} links, more than the limit of {MAX_LINKS}")
    by_name = {link.name: link for link in links}
    names = {joint.name for joint in joints}
    if len(by_name) < len(links) or len(names) < len(joints):
        raise ValueError("two links or two joints share a name; rename one")
    for joint in joints:
        for end in (joint.parent, joint.child):
            if end not in by_name:
                hint = expected(end, by_name)
                raise ValueError(f"joint {joint.name} names no link {end}; {hint}")
        if joint.mimic and joint.mimic.joint not in names:
            raise ValueError(f"joint {joint.name} mimics {joint.mimic.joint}, which is no joint")
    roots = sorted(by_name.keys() - {joint.child for joint in joints})
    if len(roots) != 1 or len(joints) != len(links) - 1:
        raise ValueError(f"the links do not form one tree (roots: {', '.join(roots) or 'none'})")
    children: dict[str, list[Joint]] = {}
    for joint in reversed(_with_direct_mimics(joints)):
        children.setdefault(joint.parent, []).append(joint)
    chains: dict[str, tuple[Joint, ...]] = {}
    pending: list[tuple[str, tuple[Joint, ...]]] = [(roots[0], ())]
    while pending:
        link, chain = pending.pop()
        if len(chain) > MAX_CHAIN:
            raise ValueError(
                f"{link} lies deeper than the limit of {MAX_CHAIN} joints from the root; "
                "merge links that are fixed to each other"
            )
        chains[link] = chain
        pending += [(each.child, (*chain, each)) for each in children.get(link, ())]
    if len(chains) < len(links):
        raise ValueError("some links form a loop; a URDF must be a tree")
    ordered = {chain[-1].name: chain[-1] for chain in chains.values() if chain}
    return Urdf(name, text, roots[0], by_name, ordered, chains)


def _with_direct_mimics(joints: list[Joint]) -> list[Joint]:
    """Return `joints` with each chain of mimics resolved to the joint that drives the chain."""
    by_name = {joint.name: joint for joint in joints}
    for joint in joints:
        path: dict[str, Mimic] = {}
        name = joint.name
        while mimic := by_name[name].mimic:
            if name in path:
                raise ValueError(f"joint {name} mimics itself, through others or not; free one")
            path[name], name = mimic, mimic.joint
        multiplier, offset = 1.0, 0.0
        for follower, mimic in reversed(path.items()):
            multiplier *= mimic.multiplier
            offset = offset * mimic.multiplier + mimic.offset
            direct = Mimic(name, multiplier, offset) if by_name[name].moves else None
            by_name[follower] = replace(by_name[follower], mimic=direct)
    return list(by_name.values())


def _numbers(element: ET.Element | None, key: str, *default: float) -> tuple[float, ...]:
    if element is None or key not in element.attrib:
        return default
    text = element.attrib[key]
    with contextlib.suppress(ValueError):
        values = tuple(map(float, text.split()))
        if len(values) == len(default) and not any(map(math.isnan, values)):
            return values
    raise ValueError(f'<{element.tag} {key}="{text}">: expected {len(default)} number(s)')


def _origin(element: ET.Element | None) -> Pose:
    origin = None if element is None else element.find("origin")
    x, y, z = _numbers(origin, "xyz", 0.0, 0.0, 0.0)
    roll, pitch, yaw = _numbers(origin, "rpy", 0.0, 0.0, 0.0)
    return Pose((x, y, z), angles.from_rpy(roll, pitch, yaw))


def _size(geometry: ET.Element) -> tuple[float, ...]:
    """Return a shape's dimensions, or a mesh's scale along each axis."""
    if geometry.tag == "box":
        return _numbers(geometry, "size", 0.0, 0.0, 0.0)
    if geometry.tag != "mesh":
        keys = ("radius", "length") if geometry.tag == "cylinder" else ("radius",)
        return tuple(_numbers(geometry, key, 0.0)[0] for key in keys)
    if len(geometry.get("scale", "").split()) == 1:
        return _numbers(geometry, "scale", 1.0) * 3
    return _numbers(geometry, "scale", 1.0, 1.0, 1.0)


def _shapes(link: ET.Element, tag: str, colours: _Materials) -> tuple[Shape, ...]:
    shapes = []
    for element in link.findall(tag):
        geometry = element.find("geometry/*")
        if geometry is None or geometry.tag not in ("box", "cylinder", "sphere", "mesh"):
            continue
        size, material = _size(geometry), element.find("material")
        if material is not None and material.find("color") is None:
            material = colours.get(material.get("name"))
        rgba = _numbers(None if material is None else material.find("color"), "rgba", *GREY)
        file = geometry.get("filename", "").removeprefix(FILE)
        if all(size) and file if geometry.tag == "mesh" else min(size) > 0.0:
            shapes.append(Shape(cast(Any, geometry.tag), size, _origin(element), rgba, file=file))
    return tuple(shapes)


def _link(element: ET.Element, colours: _Materials) -> Link:
    inertia, keys = element.find("inertial/inertia"), ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")
    return Link(
        name=element.get("name", ""),
        mass=_numbers(element.find("inertial/mass"), "value", 0.0)[0],
        link_from_inertia=_origin(element.find("inertial")),
        inertia=tuple(_numbers(inertia, key, 0.0)[0] for key in keys),
        visuals=_shapes(element, "visual", colours),
        collisions=_shapes(element, "collision", colours),
    )


def _dynamics(joint: ET.Element, key: str) -> float | None:
    """Return a joint's friction or damping, if it is a number. A robot loads without either."""
    with contextlib.suppress(ValueError):
        for value in _numbers(joint.find("dynamics"), key, math.inf):
            return value if math.isfinite(value) else None
    return None


def _joint(element: ET.Element) -> Joint:
    name, kind = element.get("name", ""), element.get("type", "")
    parent, child, limit, mimic = map(element.find, ("parent", "child", "limit", "mimic"))
    if kind not in _KINDS:
        raise ValueError(f"joint {name} has the type {kind!r}; {expected(kind, _KINDS)}")
    if parent is None or child is None:
        raise ValueError(f"joint {name} needs a <parent> and a <child>")
    kind = "fixed" if kind in ("floating", "planar") else kind
    x, y, z = _numbers(element.find("axis"), "xyz", 1.0, 0.0, 0.0)
    lower, upper = -math.inf, math.inf
    if kind != "continuous" and limit is not None:
        (lower,), (upper,) = _numbers(limit, "lower", 0.0), _numbers(limit, "upper", 0.0)
    if kind != "fixed" and (lower > upper or vector.norm((x, y, z)) < 1e-9):
        raise ValueError(f"joint {name} needs a non-zero axis, and a lower limit below its upper")
    follows = None
    if mimic is not None and kind != "fixed":
        factors = _numbers(mimic, "multiplier", 1.0) + _numbers(mimic, "offset", 0.0)
        follows = Mimic(mimic.get("joint", ""), *factors)
    return Joint(
        name=name,
        kind=kind,
        parent=parent.get("link", ""),
        child=child.get("link", ""),
        origin=_origin(element),
        axis=vector.X if kind == "fixed" else vector.unit((x, y, z)),
        lower=lower,
        upper=upper,
        # Exporters write 0 for "not given".
        speed=_numbers(limit, "velocity", 0.0)[0] or math.inf,
        effort=abs(_numbers(limit, "effort", 0.0)[0]) or math.inf,
        mimic=follows,
        friction=_dynamics(element, "friction"),
        damping=_dynamics(element, "damping"),
    )
