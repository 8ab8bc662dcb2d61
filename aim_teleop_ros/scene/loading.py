"""Loads and checks a `Scene`, given its name or its path."""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import Robot, convex
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene import fixtures
from aim_teleop_ros.scene.bodies import build_body, table_body
from aim_teleop_ros.scene.devices import Device, device_path, has_pose
from aim_teleop_ros.scene.file import CameraEntry, SceneFile
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.goal_loading import with_goals
from aim_teleop_ros.scene.joint_loading import with_joints
from aim_teleop_ros.scene.layout import first_overlap, layout
from aim_teleop_ros.scene.model import TABLE, Body, Scene
from aim_teleop_ros.scene.urdf_objects import build_object

NONE = "none"
MAX_OBSTACLES, MAX_PARTS = 1000, 50
MAX_SHAPES = 2000  # convex shapes in total; a mesh counts as its number of coarse pieces


def load_scene(name_or_path: str | Path = "", robot: Robot | None = None) -> Scene:
    """Load a shipped scene by name, or a scene file by path. The default is `robot`'s own scene.

    The scene includes the robot's table. A bad file raises a TeleopError that names the key and the
    fix.
    """
    name = str(name_or_path) or (robot.profile.scene if robot else NONE)
    table = robot.profile.table if robot else None
    bare = Scene(name, table_body(table) if table else None)
    if name == NONE:
        return bare
    shipped = {path.stem: path for path in sorted((CONFIG / "scenes").glob("*.yaml"))}
    path = shipped.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise TeleopError(
            f"scene {name} is not found; expected {', '.join(shipped)}, {NONE} or a file's path"
        )
    file = files.load(path, SceneFile)
    lift = table.top - file.table_top if table and file.table_top is not None else 0.0
    try:
        return _filled(bare, file, path, lift, robot.urdf.links if robot else ("world",))
    except ValueError as error:
        raise TeleopError(f"{path}: {error}") from None


def fixtures_of(parameters: Parameters, scene: Scene) -> tuple[Fixture, ...]:
    """Return the fixtures in the `fixtures` parameter's file, or else those of an explicit `scene`."""
    if parameters.fixtures:
        return () if parameters.fixtures == NONE else fixtures.read_fixtures(parameters.fixtures)
    return scene.fixtures if parameters.scene else ()


def _check_counts(obstacles: int, parts: int) -> None:
    for key, count, most in (("obstacles", obstacles, MAX_OBSTACLES), ("parts", parts, MAX_PARTS)):
        if count > most:
            raise ValueError(f"{key} has {count} entries; the limit is {most}")


def _check_name(key: str, name: str, used: Collection[str], links: Collection[str]) -> None:
    if name in links:
        raise ValueError(f"{key}.name {name} is one of the robot's frames; choose another")
    if name in used:
        whose = "the profile's" if name == TABLE else "used twice"
        raise ValueError(f"{key}.name {name} is {whose}; choose another")


def _with_bodies(
    scene: Scene, file: SceneFile, folder: Path, lift: float, links: Collection[str]
) -> tuple[Scene, dict[str, str], list[Fixture]]:
    """Return `scene` with the file's bodies, each body's key in the file, and their shapes' fixtures."""
    _check_counts(len(file.obstacles), len(file.parts))
    found: dict[str, list[Body]] = {"obstacles": [], "parts": []}
    keys, named, count = {TABLE: ""} if scene.table else {}, list[Fixture](), 0
    apart = set[frozenset[str]]()
    for section, bodies in found.items():
        for index, entry in enumerate(getattr(file, section)):
            key = f"{section}[{index}]"
            if section == "parts" and entry.urdf is not None:
                built = build_object(key, entry, folder, shifted(entry.pose, (0.0, 0.0, lift)))
                _check_counts(0, len(bodies) + len(built))
                apart |= set(map(frozenset, itertools.combinations((b.name for b in built), 2)))
            else:
                body, own = build_body(key, entry, folder, lift)
                built, named = [body], named + own
            for body in built:
                _check_name(key, body.name, keys, links)
                keys[body.name] = key
                count += len(body.colliders) - len(body.solids) + len(body.coarse_solids)
            bodies += built
            if count > MAX_SHAPES:
                raise ValueError(f"it has more than the limit of {MAX_SHAPES} convex shapes")
    scene = replace(
        scene,
        obstacles=tuple(found["obstacles"]),
        parts=tuple(each for each in found["parts"] if each.colliders),
        mounts=tuple(each for each in found["parts"] if not each.colliders),
        apart=frozenset(apart),
    )
    jointed = with_joints(scene, keys)
    _check_followers(scene, keys)
    for mount in jointed.mounts[len(scene.mounts) :]:
        if mount.name in keys:
            raise ValueError(f"{keys[mount.name]}.name {mount.name} is a joint's; choose another")
    return jointed, keys, named


def _check_followers(scene: Scene, keys: Mapping[str, str]) -> None:
    follows = {b.name: b.scatter.follows if b.scatter else "" for b in scene.bodies.values()}
    for name, leader in follows.items():
        key = f"{keys[name]}.scatter.follows"
        if leader and leader not in scene.part_names:
            raise ValueError(f"{key}: {leader} is no part; {expected(leader, scene.part_names)}")
        if leader and (further := follows[scene.base_of(leader)]):
            fix = "remove one of the two" if name in (leader, further) else f"follow {further}"
            raise ValueError(f"{key}: {leader} itself follows {further}; {fix}")


def _filled(
    scene: Scene, file: SceneFile, path: Path, lift: float, links: Collection[str]
) -> Scene:
    scene, keys, named = _with_bodies(scene, file, path.parent, lift, links)
    typed = (_in_world(each, scene, lift) for each in (*file.fixtures, *named))
    scene = replace(
        scene,
        fixtures=fixtures.checked(list(typed), path),
        drives=file.drives,
        cameras=tuple(_camera(each, lift) for each in file.cameras),
        devices=tuple(
            Device(each.name, device_path(each.device, path.parent), each.size)
            for each in file.cameras
            if each.device
        ),
        variation=file.variation,
    )
    poses = layout(scene)
    for part in scene.parts:
        if inside := first_overlap(scene, part, poses):
            raise ValueError(_how_to_free(keys[part.name], part, inside, lift))
    return with_goals(scene, file, lift)


def _camera(entry: CameraEntry, lift: float) -> Camera:
    given = structs.asdict(entry).items()
    camera = Camera(**{key: value for key, value in given if key != "device" and value is not None})
    if camera.frame != "world" or (entry.device and not has_pose(camera)):
        return camera
    x, y, z = camera.xyz
    return structs.replace(camera, xyz=(x, y, z + lift))


def _in_world(fixture: Fixture, scene: Scene, lift: float) -> Fixture:
    """Express a fixture that is on an obstacle in the world frame, so that it needs no tf lookup."""
    still = {each.name: each.pose for each in scene.obstacles} | {"world": Pose((0.0, 0.0, lift))}
    if (pose := still.get(fixture.frame)) is None:
        return fixture
    direction = Pose(wxyz=pose.wxyz).apply(fixture.direction)
    return Fixture(fixture.name, "world", pose.apply(fixture.point), direction)


def _how_to_free(key: str, part: Body, other: Body, lift: float) -> str:
    lowest = convex.bounds(part.solids_at(part.pose))[0, 2]
    top = convex.bounds(other.solids_at(other.pose))[1, 2]
    return (
        f"{key}: {part.name} is inside {other.name}; move it aside, or raise its z to "
        f"{part.pose.p[2] - lift + top - lowest:.4g} to stand it on top"
    )
