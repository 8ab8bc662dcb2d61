"""Builds a USD stage from a plan. This file needs only `pxr`, and runs in Isaac Sim's own Python."""

import math
from typing import Any

from pxr import Gf, Sdf, Usd, UsdGeom, UsdLux, UsdPhysics, UsdShade

Plan = dict[str, Any]
SCENE = "/AimTeleop"
PHYSICS_RATE = 480  # Hz; at 100 Hz no part stays in the fingers in MuJoCo
CONTACT_OFFSET = 0.001  # m
THINNEST_HULL = 0.0001  # m; by default PhysX thickens a hull to 1 mm, which would narrow a bore
_VALUE_TYPES = {str: "Token", float: "Float", bool: "Bool", int: "UInt"}
_CREEP = 0.0001  # m/s or rad/s, at which a part's joint has its whole friction
_FOCAL_LENGTH = 10.0  # Only its ratio to the apertures counts.


class PlanError(Exception):
    """The stage does not match the plan. The message says how to fix it."""


def _prims(stage: Any) -> list[Any]:
    return list(stage.Traverse(Usd.TraverseInstanceProxies()))


def _joints(stage: Any) -> dict[str, Any]:
    kinds = (UsdPhysics.RevoluteJoint, UsdPhysics.PrismaticJoint)
    return {prim.GetName(): prim for prim in _prims(stage) if any(map(prim.IsA, kinds))}


def _physx(prim: Any, attribute: str, value: Any, schema: str = "") -> None:
    """Set a PhysX attribute by name, which also works where PhysX's schemas are not installed."""
    prim.AddAppliedSchema(schema or f"P{attribute.partition(':')[0][1:]}API")
    kind = getattr(Sdf.ValueTypeNames, _VALUE_TYPES[type(value)])
    prim.CreateAttribute(attribute, kind, custom=False).Set(value)


def _place(prim: Any, place: Plan) -> None:
    xform = UsdGeom.Xformable(prim)
    xform.AddTranslateOp().Set(Gf.Vec3d(*place["p"]))
    xform.AddOrientOp().Set(Gf.Quatf(*place["wxyz"]))


def _material(stage: Any, name: str, friction: float) -> Any:
    """Define a physics material. As in MuJoCo, a contact uses the higher of its two frictions."""
    material = UsdShade.Material.Define(stage, f"{SCENE}/{name}")
    physics = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
    physics.CreateStaticFrictionAttr(friction)
    physics.CreateDynamicFrictionAttr(friction)
    _physx(material.GetPrim(), "physxMaterial:frictionCombineMode", "max")
    return material


def _bind(prim: Any, material: Any) -> None:
    binding = UsdShade.MaterialBindingAPI.Apply(prim)
    binding.Bind(material, UsdShade.Tokens.strongerThanDescendants, "physics")


def _see_through(stage: Any, geometry: Any, shape: Plan) -> None:
    """Make `geometry` translucent. It gets a material, as some renderers ignore display opacity."""
    geometry.CreateDisplayOpacityAttr([shape["opacity"]])
    material = UsdShade.Material.Define(stage, f"{geometry.GetPath()}_look")
    shader = UsdShade.Shader.Define(stage, f"{material.GetPath()}/surface")
    shader.CreateIdAttr("UsdPreviewSurface")
    shader.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).Set(Gf.Vec3f(*shape["rgb"]))
    shader.CreateInput("opacity", Sdf.ValueTypeNames.Float).Set(shape["opacity"])
    material.CreateSurfaceOutput().ConnectToSource(shader.ConnectableAPI(), "surface")
    UsdShade.MaterialBindingAPI.Apply(geometry.GetPrim()).Bind(material)


def _add_shape(stage: Any, path: str, shape: Plan) -> None:
    if "points" in shape:
        geometry, faces = UsdGeom.Mesh.Define(stage, path), shape["faces"]
        geometry.CreatePointsAttr([Gf.Vec3f(*point) for point in shape["points"]])
        geometry.CreateFaceVertexCountsAttr([3] * (len(faces) // 3))
        geometry.CreateFaceVertexIndicesAttr(faces)
        geometry.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
        if shape["collides"]:
            collision = UsdPhysics.MeshCollisionAPI.Apply(geometry.GetPrim())
            collision.CreateApproximationAttr("convexHull")
            _physx(geometry.GetPrim(), "physxConvexHullCollision:minThickness", THINNEST_HULL)
    elif shape["kind"] == "sphere":
        geometry = UsdGeom.Sphere.Define(stage, path)
        geometry.CreateRadiusAttr(shape["size"][0])
    elif shape["kind"] == "box":
        geometry = UsdGeom.Cube.Define(stage, path)
        geometry.CreateSizeAttr(1.0)
    else:
        geometry = UsdGeom.Cylinder.Define(stage, path)
        geometry.CreateRadiusAttr(shape["size"][0])
        geometry.CreateHeightAttr(shape["size"][1])
    _place(geometry.GetPrim(), shape)
    if shape["kind"] == "box":
        geometry.AddScaleOp().Set(Gf.Vec3f(*shape["size"]))
    if "rgb" in shape:
        geometry.CreateDisplayColorAttr([Gf.Vec3f(*shape["rgb"])])
        if shape["opacity"] < 1.0:
            _see_through(stage, geometry, shape)
    if shape["collides"]:
        geometry.CreatePurposeAttr(UsdGeom.Tokens.guide)
        UsdPhysics.CollisionAPI.Apply(geometry.GetPrim())
        _physx(geometry.GetPrim(), "physxCollision:contactOffset", CONTACT_OFFSET)


def _start_at(joint: Any, position: float) -> Any:
    """Put the joint, and its drive's target, at `position` in radians or metres."""
    angular = joint.IsA(UsdPhysics.RevoluteJoint)
    name, value = ("angular", math.degrees(position)) if angular else ("linear", position)
    _physx(joint, f"state:{name}:physics:position", float(value), f"PhysicsJointStateAPI:{name}")
    drive = UsdPhysics.DriveAPI.Apply(joint, name)
    drive.CreateTargetPositionAttr(value)
    return drive


def _stiffen_mimic(joint: Any) -> None:
    """Make a mimic joint rigid. Isaac Sim 5 imports it as a soft spring, so a finger hangs limp.

    PhysX holds the coupling rigidly when both spring settings are 0.
    From 6.0 the importer uses a schema with no spring.
    """
    for attribute in joint.GetAuthoredAttributes():
        words = attribute.SplitName()
        if words[0] == "physxMimicJoint" and words[-1] in ("naturalFrequency", "dampingRatio"):
            attribute.Set(0.0)


def build_scene(stage: Any, plan: Plan) -> None:
    """Set up the imported robot's drives, and add the physics settings, a light and the bodies."""
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdGeom.Xform.Define(stage, SCENE)
    grippy = _material(stage, "_robot", plan["friction"])
    for prim in list(stage.Traverse()):
        if prim.HasAPI(UsdPhysics.RigidBodyAPI):
            # Disabling gravity stands in for gravity compensation.
            _physx(prim, "physxRigidBody:disableGravity", not plan["sags"])
            _bind(prim, grippy)
    for name, joint in _joints(stage).items():
        _stiffen_mimic(joint)
        if name in plan["drives"]:
            drive = _start_at(joint, plan["drives"][name]["position"])
            # USD's angular gains are per degree.
            unit = math.pi / 180.0 if joint.IsA(UsdPhysics.RevoluteJoint) else 1.0
            stiffness, damping = plan["drives"][name]["gains"]
            drive.CreateTypeAttr("force")
            drive.CreateStiffnessAttr(stiffness * unit)
            drive.CreateDampingAttr(damping * unit)
            drive.CreateMaxForceAttr(plan["drives"][name]["effort"] or math.inf)
            if name in plan["pinned"]:
                for limit in ("physics:lowerLimit", "physics:upperLimit"):
                    joint.GetAttribute(limit).Set(drive.GetTargetPositionAttr().Get())

    scenes = [prim for prim in stage.Traverse() if prim.IsA(UsdPhysics.Scene)]
    physics = scenes[0] if scenes else UsdPhysics.Scene.Define(stage, f"{SCENE}/_physics").GetPrim()
    _physx(physics, "physxScene:timeStepsPerSecond", PHYSICS_RATE)
    UsdLux.DomeLight.Define(stage, f"{SCENE}/_light").CreateIntensityAttr(1000.0)
    for name, body in plan["bodies"].items():
        prim = UsdGeom.Xform.Define(stage, f"{SCENE}/{name}").GetPrim()
        _place(prim, body)
        _bind(prim, _material(stage, f"{name}/material", body["friction"]))
        if body["mass"]:
            UsdPhysics.RigidBodyAPI.Apply(prim)
            UsdPhysics.MassAPI.Apply(prim).CreateMassAttr(body["mass"])
        for index, shape in enumerate(body["shapes"]):
            _add_shape(stage, f"{SCENE}/{name}/shape_{index}", shape)
    for name, joint in plan["part_joints"].items():
        _add_part_joint(stage, name, joint)
    for first, second in plan["apart"]:
        pairs = UsdPhysics.FilteredPairsAPI.Apply(stage.GetPrimAtPath(f"{SCENE}/{first}"))
        pairs.CreateFilteredPairsRel().AddTarget(f"{SCENE}/{second}")


def _add_part_joint(stage: Any, name: str, plan: Plan) -> None:
    """Join a part to its parent.

    Outside an articulation, PhysX gives a joint one drive and no dry friction. So the joint is defined
    twice: one drive is the spring and the damper, and the other is a brake as strong as the friction.
    """
    turns = plan["kind"] == "revolute"
    kind = UsdPhysics.RevoluteJoint if turns else UsdPhysics.PrismaticJoint
    unit = math.pi / 180.0 if turns else 1.0  # USD's angles are in degrees.
    drives = {
        "joint": (plan["stiffness"], plan["damping"], math.inf),
        "friction": (0.0, plan["friction"] / _CREEP, plan["friction"]),
    }
    for role, (stiffness, damping, most) in drives.items():
        joint = kind.Define(stage, f"{SCENE}/{name}/aim_teleop_{role}")
        if plan["parent"] != "world":
            joint.CreateBody0Rel().SetTargets([f"{SCENE}/{plan['parent']}"])
        joint.CreateBody1Rel().SetTargets([f"{SCENE}/{name}"])
        joint.CreateAxisAttr("X")
        joint.CreateExcludeFromArticulationAttr(True)
        for side, frame in enumerate(plan["frames"]):
            getattr(joint, f"CreateLocalPos{side}Attr")(Gf.Vec3f(*frame["p"]))
            getattr(joint, f"CreateLocalRot{side}Attr")(Gf.Quatf(*frame["wxyz"]))
        if plan["limits"]:
            joint.CreateLowerLimitAttr(plan["limits"][0] / unit)
            joint.CreateUpperLimitAttr(plan["limits"][1] / unit)
        drive = UsdPhysics.DriveAPI.Apply(joint.GetPrim(), "angular" if turns else "linear")
        drive.CreateTypeAttr("force")
        drive.CreateTargetPositionAttr(plan["rest"] / unit)
        drive.CreateStiffnessAttr(stiffness * unit)
        drive.CreateDampingAttr(damping * unit)
        drive.CreateMaxForceAttr(most)


def shift_joints(stage: Any, plan: Plan) -> None:
    """Move joints' zeros, so that the published angles give the arm's true shape."""
    joints = _joints(stage)
    for name, shift in plan["shifts"].items():
        joint = UsdPhysics.RevoluteJoint(joints[name])
        axis = Gf.Vec3d(*(float(joint.GetAxisAttr().Get() == letter) for letter in "XYZ"))
        back = Gf.Quatf(Gf.Rotation(axis, -math.degrees(shift)).GetQuat())
        joint.CreateLocalRot0Attr(joint.GetLocalRot0Attr().Get() * back)
        for limit in (joint.GetLowerLimitAttr(), joint.GetUpperLimitAttr()):
            limit.Set(limit.Get() + math.degrees(shift))
        _start_at(joints[name], shift)


def _moving_frame(part: Any) -> str:
    """Return the path of a prim that moves with the part's rigid body.

    IsaacReadWorldPose gives a scaled prim a wrong orientation, so such a body gets an unscaled child.
    """
    below = Usd.PrimRange(part, Usd.TraverseInstanceProxies())
    body = next((prim for prim in below if prim.HasAPI(UsdPhysics.RigidBodyAPI)), part)
    axes = UsdGeom.XformCache().GetLocalToWorldTransform(body).ExtractRotationMatrix()
    scales = [axes.GetRow(row).GetLength() for row in range(3)]
    if all(abs(scale - 1.0) < 1e-4 for scale in scales):
        return str(body.GetPath())
    if body.IsInstance() or body.IsInstanceProxy():
        raise PlanError(f"{body.GetPath()} is both scaled and instanced; turn its instancing off")
    frame = UsdGeom.Xform.Define(body.GetStage(), body.GetPath().AppendChild("aim_teleop_frame"))
    frame.ClearXformOpOrder()
    frame.AddScaleOp().Set(Gf.Vec3f(*(1.0 / scale for scale in scales)))
    return str(frame.GetPath())


def _add_camera(stage: Any, name: str, camera: Plan, stage_from_world: Any) -> str:
    """Add a camera to the stage, and return its path."""
    if camera["joint"]:
        bodies = UsdPhysics.Joint(_joints(stage)[camera["joint"]]).GetBody1Rel().GetTargets()
        if not bodies:
            raise PlanError(f"{camera['joint']} moves no body, so the camera {name} has no place")
        parent = bodies[0]
    else:
        world = UsdGeom.Xform.Define(stage, "/AimTeleopWorld")
        world.MakeMatrixXform().Set(stage_from_world)
        parent = world.GetPath()
    added = UsdGeom.Camera.Define(stage, parent.AppendChild(f"aim_teleop_camera_{name}"))
    added.ClearXformOpOrder()
    _place(added.GetPrim(), camera)
    added.CreateFocalLengthAttr(_FOCAL_LENGTH)
    added.CreateHorizontalApertureAttr(_FOCAL_LENGTH * camera["apertures"][0])
    added.CreateVerticalApertureAttr(_FOCAL_LENGTH * camera["apertures"][1])
    added.CreateClippingRangeAttr(Gf.Vec2f(0.01, 100.0))
    return str(added.GetPath())


def survey(stage: Any, plan: Plan) -> dict[str, Any]:
    """Return the values for the graph's placeholders. Parts that are not on the stage are omitted."""
    joints, prims = _joints(stage), _prims(stage)
    if lacking := [name for name in plan["joints"] if name not in joints]:
        raise PlanError(
            f"the stage lacks the joints {', '.join(lacking)}; it has {', '.join(joints) or 'none'}. "
            "Use a profile, or for the twin joint_names:=, with the stage's names"
        )
    joint_path = joints[plan["joints"][0]].GetPath()
    roots = [prim.GetPath() for prim in prims if prim.HasAPI(UsdPhysics.ArticulationRootAPI)]
    if not roots:
        raise PlanError("the stage has no articulation; add an Articulation Root to the robot")
    robot = max(roots, key=lambda path: path.GetCommonPrefix(joint_path).pathElementCount)
    # Of prims that share a name, the one nearest the robot in the tree wins.
    prims.sort(key=lambda prim: -prim.GetPath().pathElementCount)
    prims.sort(key=lambda prim: prim.GetPath().GetCommonPrefix(robot).pathElementCount)
    by_name = {prim.GetName(): prim for prim in prims if prim.IsA(UsdGeom.Xformable)}

    base, world_from_stage = plan["base"], Gf.Matrix4d(1.0)
    if plan["usd"] and base["link"] in by_name:
        stage_from_base = UsdGeom.XformCache().GetLocalToWorldTransform(by_name[base["link"]])
        world_from_base = Gf.Matrix4d(Gf.Rotation(Gf.Quatd(*base["wxyz"])), Gf.Vec3d(*base["p"]))
        # Gf multiplies row vectors, so chains read from left to right.
        world_from_stage = stage_from_base.RemoveScaleShear().GetInverse() * world_from_base
    turn = world_from_stage.ExtractRotationQuat()
    return {
        "robot": str(robot),
        "translation": list(world_from_stage.ExtractTranslation()),
        "rotation": [*turn.GetImaginary(), turn.GetReal()],
        **{part: _moving_frame(by_name[part]) for part in plan["parts"] if part in by_name},
        **{
            f"camera:{name}": _add_camera(stage, name, camera, world_from_stage.GetInverse())
            for name, camera in plan["cameras"].items()
        },
    }


def resolve_graph(graph: Plan, found: dict[str, Any], parts: list[str], as_target: Any) -> Plan:
    """Return `graph` with its placeholders filled in, and without the nodes of missing parts."""
    dropped = {f"{kind}_{part}" for part in parts if part not in found for kind in ("Pose", "Tf")}

    def value_of(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        value = found[value["found"]]
        return [as_target(value)] if isinstance(value, str) else value

    def kept(*names: str) -> bool:
        return not any(name.partition(".")[0] in dropped for name in names)

    return {
        "nodes": [(name, kind) for name, kind in graph["nodes"] if kept(name)],
        "connections": [(a, b) for a, b in graph["connections"] if kept(a, b)],
        "values": [(port, value_of(value)) for port, value in graph["values"] if kept(port)],
    }
