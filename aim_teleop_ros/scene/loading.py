"""Loads and checks a `Scene`, given its name or its path."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import Robot, convex
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene import fixtures
from aim_teleop_ros.scene.bodies import build_body, table_body
from aim_teleop_ros.scene.file import SceneFile
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.goal_loading import with_goals
from aim_teleop_ros.scene.layout import first_overlap, layout
from aim_teleop_ros.scene.model import TABLE, Body, Scene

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
        _check_names(file, robot.urdf.links if robot else ("world",))
        return _filled(bare, file, path, lift)
    except ValueError as error:
        raise TeleopError(f"{path}: {error}") from None


def fixtures_of(parameters: Parameters, scene: Scene) -> tuple[Fixture, ...]:
    """Return the fixtures in the `fixtures` parameter's file, or else those of an explicit `scene`."""
    if parameters.fixtures:
        return () if parameters.fixtures == NONE else fixtures.read_fixtures(parameters.fixtures)
    return scene.fixtures if parameters.scene else ()


def _check_names(file: SceneFile, links: Collection[str]) -> None:
    used = set()
    for key, most in (("obstacles", MAX_OBSTACLES), ("parts", MAX_PARTS)):
        if len(entries := getattr(file, key)) > most:
            raise ValueError(f"{key} has {len(entries)} entries; the limit is {most}")
        for index, name in enumerate(entry.name for entry in entries):
            if name in used or name in links:
                whose = "used twice" if name in used else "one of the robot's frames"
                raise ValueError(f"{key}[{index}].name {name} is {whose}; choose another")
            used.add(name)


def _filled(scene: Scene, file: SceneFile, path: Path, lift: float) -> Scene:
    bodies: dict[str, list[Body]] = {"obstacles": [], "parts": []}
    named, count = list[Fixture](), 0
    for key, found in bodies.items():
        for index, entry in enumerate(getattr(file, key)):
            if entry.name == TABLE and scene.table:
                raise ValueError(f"{key}[{index}].name {TABLE} is the profile's; choose another")
            body, own = build_body(f"{key}[{index}]", entry, path.parent, lift)
            found.append(body)
            named += own
            count += len(body.colliders) - len(body.solids) + len(body.coarse_solids)
            if count > MAX_SHAPES:
                raise ValueError(f"it has more than the limit of {MAX_SHAPES} convex shapes")
    scene = replace(scene, obstacles=tuple(bodies["obstacles"]), parts=tuple(bodies["parts"]))
    typed = (_in_world(each, scene, lift) for each in (*file.fixtures, *named))
    scene = replace(scene, fixtures=fixtures.checked(list(typed), path), drives=file.drives)
    scene = replace(scene, cameras=tuple(_lifted(each, lift) for each in file.cameras))
    for index, part in enumerate(scene.parts):
        if inside := first_overlap(scene, part, layout(scene)):
            raise ValueError(_how_to_free(f"parts[{index}]", part, inside, lift))
    return with_goals(scene, file, lift)


def _lifted(camera: Camera, lift: float) -> Camera:
    x, y, z = camera.xyz
    return structs.replace(camera, xyz=(x, y, z + lift * (camera.frame == "world")))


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
