"""What can be checked of the Isaac Sim side without Isaac Sim: the graph, and the USD that is authored."""

import ast
import functools
import itertools
import json
import math
import os
import re
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
import trimesh
from ament_index_python import get_package_prefix
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics
from scipy.spatial import ConvexHull

from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.sim.isaac import plan as plans
from aim_teleop_ros.sim.isaac import stage as shaping
from aim_teleop_ros.twin import load_calibration, twin_urdf
from support import meshed

# Nodes outside the bridge have no .ogn file in the wheel. These types are from Isaac Sim 6.0.1's
# source, and Tick's from its examples. Set AIM_TELEOP_OGN to a checkout to read them all there.
OTHER_NODES = {
    "OnPlaybackTick": {"outputs:tick": "execution"},
    "IsaacReadSimulationTime": {"inputs:resetOnStop": "bool", "outputs:simulationTime": "double"},
    "IsaacReadWorldPose": {
        "inputs:prim": "target",
        "outputs:translation": "vectord[3]",
        "outputs:orientation": "quatd[4]",
    },
    "IsaacArticulationController": {
        "inputs:execIn": "execution",
        "inputs:targetPrim": "target",
        "inputs:jointNames": "token[]",
        "inputs:positionCommand": "double[]",
    },
    "IsaacCreateRenderProduct": {
        "inputs:execIn": "execution",
        "inputs:cameraPrim": "target",
        "inputs:width": "uint",
        "inputs:height": "uint",
        "outputs:execOut": "execution",
        "outputs:renderProductPath": "token",
    },
    "IsaacReadJointState": {
        "inputs:execIn": "execution",
        "inputs:prim": "target",
        "outputs:execOut": "execution",
        "outputs:jointNames": "token[]",
        "outputs:jointPositions": "double[]",
        "outputs:jointVelocities": "double[]",
        "outputs:jointEfforts": "double[]",
        "outputs:jointDofTypes": "uchar[]",
        "outputs:stageMetersPerUnit": "float",
    },
}
CAMERAS = load_robot("r1").profile.cameras
PYTHON_TYPES = {
    "string": str,
    "bool": bool,
    "uint64": int,
    "uint": int,
    "token": str,
    "target": tuple,
    "vectord[3]": list,
    "quatd[4]": list,
}


@functools.cache
def ports(kind):
    name = kind.rpartition(".")[2]
    folder = os.environ.get("AIM_TELEOP_OGN") or Path(
        get_package_prefix("rclpy"), "../../isaacsim.ros2.nodes"
    )
    if not Path(folder).exists():
        pytest.skip("needs NVIDIA's .ogn files; set AIM_TELEOP_OGN to Isaac Sim's folder")
    for file in Path(folder).rglob(f"Ogn{name}.ogn"):
        ((defined, node),) = json.loads(file.read_text()).items()
        assert kind.endswith(defined)
        sides = [
            (side, port, spec)
            for side in ("inputs", "outputs")
            for port, spec in node.get(side, {}).items()
        ]
        return {
            f"{side}:{port}": spec["type"] for side, port, spec in sides if isinstance(spec, dict)
        }
    return OTHER_NODES[name]


def r1_plan(scene="", **options):
    robot = load_robot("r1")
    return plans.teleop_plan(robot, load_scene(scene, robot), **options)


def as_read(plan, folder):
    """The plan as the script will read it."""
    plans.write_plan(plan, folder)
    return json.loads((folder / "plan.json").read_text())


def twin_plan(calibration, usd=""):
    calibration = load_calibration(calibration)
    joints = {own: (scale.name, scale.shift) for own, scale in calibration.joints.items()}
    return plans.twin_plan(
        load_robot("so101"), twin_urdf(calibration), joints, "/twin/joint_states", usd
    )


def imported(plan, at=(0, 0, 0)):
    """A stage with the joints that an importer would make."""
    stage = Usd.Stage.CreateInMemory()
    base = UsdGeom.Xform.Define(stage, "/Robot/base_link")
    base.AddTranslateOp().Set(Gf.Vec3d(*at))
    base.AddRotateZOp().Set(90.0 if any(at) else 0.0)
    UsdPhysics.ArticulationRootAPI.Apply(base.GetPrim())
    UsdPhysics.RigidBodyAPI.Apply(base.GetPrim())
    UsdPhysics.ArticulationRootAPI.Apply(stage.DefinePrim("/Drawer", "Xform"))
    for name in plan["drives"]:
        kind = UsdPhysics.PrismaticJoint if "axis" in name else UsdPhysics.RevoluteJoint
        joint = kind.Define(stage, f"/Robot/joints/{name}")
        joint.CreateAxisAttr("Y")
        joint.CreateBody1Rel().AddTarget(
            UsdGeom.Xform.Define(stage, f"/Robot/after_{name}").GetPath()
        )
        joint.CreateLocalRot0Attr(Gf.Quatf(0.5, 0.5, 0.5, 0.5))
        joint.CreateLowerLimitAttr(-100.0)
        joint.CreateUpperLimitAttr(100.0)
    return stage


def resolved(plan, major):
    stage = imported(plan)
    shaping.build_scene(stage, plan)
    graph = shaping.resolve_graph(
        plan["graphs"][major], shaping.survey(stage, plan), plan["parts"], str
    )
    return graph, dict(graph["nodes"]), dict(graph["values"])


@pytest.mark.parametrize("major", ["5", "6"])
@pytest.mark.parametrize("purpose", ["teleop", "twin"])
def test_every_node_type_and_attribute_is_in_nvidias_definitions(major, purpose, tmp_path):
    plan = as_read(twin_plan("raw") if purpose == "twin" else r1_plan(cameras=CAMERAS), tmp_path)
    graph, kinds, values = resolved(plan, major)

    def type_of(attribute):
        node, port = attribute.split(".")
        return ports(kinds[node])[port]

    for source, sink in graph["connections"]:
        assert type_of(source) == type_of(sink), (source, sink)
    for attribute, value in values.items():
        value = tuple(value) if type_of(attribute) == "target" else value
        assert type(value) is PYTHON_TYPES[type_of(attribute)], attribute
    wired = {sink for _, sink in graph["connections"]}
    assert all(
        f"{node}.inputs:execIn" in wired
        for node, kind in kinds.items()
        if "inputs:execIn" in ports(kind)
    )
    assert values["Command.inputs:queueSize"] == 1
    assert values["Drive.inputs:targetPrim"] == ["/Robot/base_link"]
    assert any("Publish" in kind for kind in kinds.values()) == (purpose == "teleop")


def test_from_6_the_publisher_is_fed_all_six_inputs_and_a_namespace_moves_all_but_tf(tmp_path):
    graph, _, values = resolved(as_read(r1_plan(namespace="cell"), tmp_path), "6")
    fed = {sink.split(":")[1] for _, sink in graph["connections"] if sink.startswith("States.")}
    assert fed >= {
        "jointNames",
        "jointPositions",
        "jointVelocities",
        "jointEfforts",
        "jointDofTypes",
        "stageMetersPerUnit",
    }
    assert "States.inputs:targetPrim" not in values
    topics = {value for name, value in values.items() if name.endswith("topicName")}
    assert topics == {"/cell/joint_command", "/cell/joint_states", "/cell/clock", "/tf"}
    assert values["Tf_gear_1.inputs:childFrameId"] == "cell/gear_1"


def test_the_built_scene_has_gains_per_degree_the_home_pose_and_free_gears_with_bores(tmp_path):
    plan = as_read(r1_plan(), tmp_path)
    stage = imported(plan)
    shaping.build_scene(stage, plan)
    drive = UsdPhysics.DriveAPI(stage.GetPrimAtPath("/Robot/joints/left_arm_joint2"), "angular")
    assert drive.GetStiffnessAttr().Get() == pytest.approx(18.326, abs=1e-3)
    assert drive.GetTargetPositionAttr().Get() == pytest.approx(108.862, abs=1e-3)
    assert drive.GetMaxForceAttr().Get() == 40.0, "the URDF's effort, which is not per degree"
    gear = stage.GetPrimAtPath("/AimTeleop/gear_2")
    assert gear.HasAPI(UsdPhysics.RigidBodyAPI)
    assert not stage.GetPrimAtPath("/AimTeleop/carrier").HasAPI(UsdPhysics.RigidBodyAPI)
    solid = [child for child in gear.GetChildren() if child.HasAPI(UsdPhysics.CollisionAPI)]
    corners = np.concatenate([UsdGeom.Mesh(child).GetPointsAttr().Get() for child in solid])
    assert np.linalg.norm(corners[:, :2], axis=1).min() * math.cos(math.pi / 12) == pytest.approx(
        0.00765
    )
    table = UsdGeom.BBoxCache(0, ["default"]).ComputeWorldBound(
        stage.GetPrimAtPath("/AimTeleop/table")
    )
    assert table.ComputeAlignedRange().GetMax()[2] == pytest.approx(0.9)


def test_a_second_finger_that_was_imported_as_a_spring_is_coupled_rigidly(tmp_path):
    plan = as_read(r1_plan(), tmp_path)
    stage = imported(plan)
    finger = stage.GetPrimAtPath("/Robot/joints/left_gripper_axis2")
    as_5_1_imports_it = {"gearing": -1.0, "naturalFrequency": 25.0, "dampingRatio": 0.005}
    attributes = []
    for name, value in as_5_1_imports_it.items():
        attribute = finger.CreateAttribute(f"physxMimicJoint:rotY:{name}", Sdf.ValueTypeNames.Float)
        attribute.Set(value)
        attributes.append(attribute)
    shaping.build_scene(stage, plan)
    assert [attribute.Get() for attribute in attributes] == [-1.0, 0.0, 0.0]


def test_in_a_users_stage_parts_are_placed_from_wherever_the_robot_stands(tmp_path):
    plan = as_read(r1_plan(usd="cell.usd"), tmp_path)
    stage = imported(plan, at=(2, 1, 0))
    stage.DefinePrim("/Cell/carrier", "Xform")
    found = shaping.survey(stage, plan)
    assert found["translation"] == pytest.approx([-1, 2, 0])
    assert found["rotation"] == pytest.approx([0, 0, -math.sqrt(0.5), math.sqrt(0.5)])
    nodes = dict(shaping.resolve_graph(plan["graphs"]["6"], found, plan["parts"], str)["nodes"])
    assert ("Tf_carrier" in nodes, "Tf_gear_1" in nodes) == (True, False)
    stage.RemovePrim("/Robot/joints/left_arm_joint3")
    with pytest.raises(shaping.PlanError, match="lacks the joints left_arm_joint3"):
        shaping.survey(stage, plan)


@pytest.mark.parametrize(("calibration", "mid_range"), [("raw", 180.0), ("centered", 0.0)])
def test_a_users_twin_usd_has_its_true_shape_at_the_published_angles(
    calibration, mid_range, tmp_path
):
    plan = as_read(twin_plan(calibration, usd="so101.usd"), tmp_path)
    stage = imported(plan)
    shaping.shift_joints(stage, plan)
    joint = UsdPhysics.RevoluteJoint.Get(stage, "/Robot/joints/elbow_flex")

    def turned(frame, degrees):
        return np.array(
            Gf.Matrix3d(Gf.Quatd(frame) * Gf.Rotation(Gf.Vec3d.YAxis(), degrees).GetQuat())
        )

    shape = turned(joint.GetLocalRot0Attr().Get(), mid_range + 20)
    assert shape == pytest.approx(turned(Gf.Quatf(0.5, 0.5, 0.5, 0.5), 20), abs=1e-6)
    assert joint.GetLowerLimitAttr().Get() == pytest.approx(mid_range - 100)


def test_what_runs_in_isaac_imports_nothing_of_ros_or_ours(tmp_path):
    plans.write_plan(twin_plan("raw"), tmp_path)
    imported_names = set()
    for file in tmp_path.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(), feature_version=(3, 11))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported_names.add(
                    (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
                )
    assert imported_names - sys.stdlib_module_names == {"isaacsim", "omni", "pxr", "usdrt"}


def test_a_typed_scene_is_built_with_its_meshes_drawn_and_their_hulls_colliding(tmp_path):
    trimesh.creation.box((40, 40, 20)).export(tmp_path / "cad.stl")
    (tmp_path / "cell.yaml").write_text("""
        obstacles: [{name: light, sphere: 0.05, xyz: [0.8, 0.4, 1.2]}]
        parts: [{name: brick, mesh: cad.stl, scale: 0.001, friction: 0.9, xyz: [0.6, 0, 0.91]}]""")
    plan = as_read(r1_plan(tmp_path / "cell.yaml"), tmp_path)
    stage = imported(plan)
    shaping.build_scene(stage, plan)
    assert plan["parts"] == ["brick"]
    for purpose in ("default", "guide"):
        for name, top in (("brick", 0.92), ("light", 1.25)):
            box = UsdGeom.BBoxCache(0, [purpose]).ComputeWorldBound(
                stage.GetPrimAtPath(f"/AimTeleop/{name}")
            )
            assert box.ComputeAlignedRange().GetMax()[2] == pytest.approx(top, abs=1e-4)
    material = UsdPhysics.MaterialAPI(stage.GetPrimAtPath("/AimTeleop/brick/material"))
    assert material.GetStaticFrictionAttr().Get() == pytest.approx(0.9)
    assert not stage.GetPrimAtPath("/AimTeleop/light").HasAPI(UsdPhysics.RigidBodyAPI)


def is_in_a_hull(point, hulls):
    return any((ConvexHull(each).equations @ (*point, 1.0)).max() < 0.0 for each in hulls)


def test_a_mesh_parts_hole_is_open_on_the_stage(tmp_path):
    plan = as_read(r1_plan(Path(__file__).parents[1] / "cases/scenes/peg_in_hole.yaml"), tmp_path)
    stage, hulls = imported(plan), []
    shaping.build_scene(stage, plan)
    for prim in stage.GetPrimAtPath("/AimTeleop/plate").GetChildren():
        if prim.HasAPI(UsdPhysics.CollisionAPI):
            assert prim.GetAttribute("physxConvexHullCollision:minThickness").Get() < 0.0002
            placed = UsdGeom.XformCache().GetLocalToWorldTransform(prim)
            hulls.append([placed.Transform(p) for p in UsdGeom.Mesh(prim).GetPointsAttr().Get()])
    for angle, z in itertools.product(np.arange(0.0, 6.3, 0.3), (0.902, 0.918)):
        inner, outer = ((0.6 + r * np.cos(angle), r * np.sin(angle), z) for r in (0.0105, 0.0115))
        assert not is_in_a_hull(inner, hulls) and is_in_a_hull(outer, hulls)


@pytest.mark.parametrize("tag", ["collision", "visual"])
def test_a_robots_concave_mesh_reaches_the_importer_as_convex_pieces(tmp_path, tag):
    meshed.FINGER.copy().apply_scale(1000).export(tmp_path / "finger.stl")
    mesh = '<mesh filename="finger.stl" scale="0.001 0.001 0.001"/>'
    shape = f'<{tag}><origin xyz="0 0 0.1"/><geometry>{mesh}</geometry></{tag}>'
    text = (Path(__file__).parents[1] / "cases/continuous_jaw.urdf").read_text()
    (tmp_path / "a.urdf").write_text(re.sub('(?<=<link name="finger">).*(?=</link>)', shape, text))
    (tmp_path / "a.yaml").write_text(
        "{urdf: a.urdf, arms: {L: {joints: [pan, lift, elbow, flex, roll], tool: palm}}}"
    )
    robot = load_robot(tmp_path / "a.yaml")
    plans.write_plan(plans.teleop_plan(robot, load_scene("none", robot)), tmp_path / "plan")
    link = ET.parse(tmp_path / "plan/robot.urdf").find("link[@name='finger']")
    assert not link.findall("collision/origin") and len(link.findall("visual")) == (tag == "visual")
    names = [each.get("filename") for each in link.findall("collision/geometry/mesh")]
    hulls = [trimesh.load(tmp_path / "plan" / name).vertices for name in names]
    assert is_in_a_hull((0, 0.004, 0.16), hulls) and is_in_a_hull((0, -0.04, 0.105), hulls)
    assert not is_in_a_hull((0, -0.01, 0.125), hulls)  # between the pad and the bracket


def test_the_plans_folder_holds_the_robots_meshes_even_two_of_one_name(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "link.stl").write_text(name)
    meshes = "".join(f'<mesh filename="file://{tmp_path}/{name}/link.stl"/>' for name in "aba")
    folder = plans.write_plan({"urdf": f"<robot>{meshes}</robot>"}, tmp_path / "plan").parent
    names = [mesh.get("filename") for mesh in ET.parse(folder / "robot.urdf").iter("mesh")]
    assert [(folder / name).read_text() for name in names] == ["a", "b", "a"]
    assert not any(name.startswith(("/", "file:")) for name in names)


@pytest.mark.parametrize(("scene", "fingers"), [("gearbox_full", 1000.0), ("roco", 25000.0)])
def test_a_scenes_drives_gravity_free_carrier_and_clear_lid_reach_the_stage(
    scene, fingers, tmp_path
):
    plan = as_read(r1_plan(scene), tmp_path)
    stage = imported(plan)
    shaping.build_scene(stage, plan)
    drive = UsdPhysics.DriveAPI(stage.GetPrimAtPath("/Robot/joints/left_gripper_axis1"), "linear")
    assert drive.GetStiffnessAttr().Get() == fingers
    floats = stage.GetAttributeAtPath("/Robot/base_link.physxRigidBody:disableGravity").Get()
    carrier, *_, ring, _ = (stage.GetPrimAtPath(f"/AimTeleop/{name}") for name in plan["parts"])
    assert carrier.HasAPI(UsdPhysics.RigidBodyAPI) == (not floats) == (scene == "roco")
    opacities = [UsdGeom.Gprim(p).GetDisplayOpacityAttr().Get() for p in ring.GetChildren()]
    assert [each[0] for each in opacities if each] == pytest.approx([0.3])


def test_in_the_challenges_stage_the_body_that_moves_is_published_under_the_parts_name(tmp_path):
    plan = as_read(r1_plan("roco", usd="roco.usd"), tmp_path)
    stage = imported(plan)
    UsdGeom.Xform.Define(stage, "/World/envs/env_0/ring_gear").AddScaleOp().Set(Gf.Vec3f(0.001))
    stage.DefinePrim("/World/envs/env_0/ring_gear/Looks", "Scope")
    body = UsdGeom.Xform.Define(stage, "/World/envs/env_0/ring_gear/node_")
    UsdPhysics.RigidBodyAPI.Apply(body.GetPrim())
    found = shaping.survey(stage, plan)
    values = dict(shaping.resolve_graph(plan["graphs"]["5"], found, plan["parts"], str)["values"])
    body.AddTranslateOp().Set(Gf.Vec3d(600, 0, 900))
    body.AddRotateZOp().Set(60.0)
    (read,) = map(stage.GetPrimAtPath, values["Pose_ring_gear.inputs:prim"])
    pose = UsdGeom.XformCache().GetLocalToWorldTransform(read)
    # As NVIDIA's node takes them, with no regard to scale.
    assert pose.ExtractTranslation() == pytest.approx([0.6, 0, 0.9])
    assert pose.ExtractRotationMatrix().ExtractRotation().GetAngle() == pytest.approx(60, abs=0.01)
    assert values["Tf_ring_gear.inputs:childFrameId"] == "ring_gear"


def test_a_camera_rides_on_its_body_with_the_challenges_lens_and_has_our_topics(tmp_path):
    plan = as_read(r1_plan(namespace="cell", cameras=CAMERAS), tmp_path)
    found = shaping.survey(stage := imported(plan), plan)
    assert found["camera:head"].startswith("/Robot/after_torso_joint4/")
    camera = UsdGeom.Camera.Get(stage, found["camera:head"]).GetCamera()
    assert (camera.horizontalFieldOfView, camera.verticalFieldOfView) == pytest.approx(
        (110, 94), abs=0.1
    )
    down = math.radians(20 + 30)  # by the URDF, and by the profile
    assert camera.frustum.ComputeViewDirection() == pytest.approx(
        (math.cos(down), 0, -math.sin(down)), abs=1e-3
    )
    assert camera.frustum.ComputeUpVector()[2] > 0.6
    values = dict(plan["graphs"]["6"]["values"])
    assert values["Image_head.inputs:topicName"] == "/cell/cameras/head/image_raw"
    assert values["Info_left_hand.inputs:frameId"] == "cell/left_hand_optical_frame"


@pytest.mark.parametrize(
    ("scene", "limits"), [("gearbox", (-100.0, 100.0)), ("roco", (28.648, 28.648))]
)
def test_the_torso_has_a_drive_with_the_arms_lag_unless_the_scene_pins_it(scene, limits):
    plan = r1_plan(scene)
    stage = imported(plan)
    shaping.build_scene(stage, plan | {"bodies": {}})
    joint = UsdPhysics.RevoluteJoint.Get(stage, "/Robot/joints/torso_joint1")
    given = joint.GetLowerLimitAttr().Get(), joint.GetUpperLimitAttr().Get()
    assert given == pytest.approx(limits, abs=0.001)
    if scene == "gearbox":
        drive = UsdPhysics.DriveAPI(joint.GetPrim(), "angular")
        lag = drive.GetDampingAttr().Get() / drive.GetStiffnessAttr().Get()
        assert lag == pytest.approx(100 / 1050)
