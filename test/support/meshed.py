"""A robot as a maker would ship it: a package of xacro and meshes, made afresh for each test."""

import numpy as np
import trimesh


def box(size, centre=(0, 0, 0)):
    return trimesh.creation.box(size).apply_translation(centre)


def boxes(*pairs):
    return trimesh.util.concatenate([box(*pair) for pair in pairs])


def open_bin(side, height, wall):
    """One closed surface, as a CAD program exports it. Its underside is at z = 0."""
    outer, inner = side / 2**0.5, (side - 2 * wall) / 2**0.5
    outline = [(0, 0), (outer, 0), (outer, height), (inner, height), (inner, wall), (0, wall)]
    square = trimesh.creation.revolve(outline, sections=4)
    return square.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 4, (0, 0, 1)))


def dae(mesh, metres=1.0, node="", rgb=(1, 0, 0)):
    """COLLADA text, whose lengths are in units of that many `metres`."""
    points, indexes = (" ".join(map(str, each.ravel())) for each in (mesh.vertices, mesh.faces))
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="{metres}" name="own"/><up_axis>Y_UP</up_axis></asset>
<library_effects><effect id="e"><profile_COMMON><technique sid="t"><lambert><diffuse>
<color>{" ".join(map(str, rgb))} 1</color></diffuse></lambert></technique></profile_COMMON></effect>
</library_effects><library_materials><material id="m"><instance_effect url="#e"/></material>
</library_materials><library_geometries><geometry id="g"><mesh><source id="s">
<float_array id="a" count="{mesh.vertices.size}">{points}</float_array><technique_common>
<accessor source="#a" count="{len(mesh.vertices)}" stride="3"><param name="X" type="float"/>
<param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
<triangles count="{len(mesh.faces)}" material="x"><input semantic="VERTEX" source="#v" offset="0"/>
<p>{indexes}</p></triangles></mesh></geometry></library_geometries><library_visual_scenes>
<visual_scene id="w"><node id="n">{node}<instance_geometry url="#g"><bind_material><technique_common>
<instance_material symbol="x" target="#m"/></technique_common></bind_material></instance_geometry>
</node></visual_scene></library_visual_scenes><scene><instance_visual_scene url="#w"/></scene>
</COLLADA>"""


def package(folder, name):
    (folder / "urdf").mkdir(parents=True)
    (folder / "meshes").mkdir()
    (folder / "package.xml").write_text(f"<package><name>{name}</name></package>")
    return folder


# Its bracket reaches across above the pad, so that its hull fills the place where a part is held.
FINGER = boxes(((0.02, 0.008, 0.07), (0, 0.004, 0.035)), ((0.02, 0.05, 0.01), (0, -0.017, 0.005)))
PALM = box((0.05, 0.11, 0.04), (0, 0, 0.02))
LENGTHS = (0.1, 0.3, 0.15, 0.15, 0.08)
BONES = [
    trimesh.creation.cylinder(0.03, segment=[(0, 0, 0), (0, 0, length)], sections=48)
    for length in LENGTHS
]
BASE = box((0.2, 0.12, 0.15), (0, 0, 0.075))

_XMLNS = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'
_MACROS = f"""<robot {_XMLNS}><xacro:macro name="part" params="name file scale:='1 1 1'">
<link name="${{name}}"><visual><geometry><mesh filename="${{file}}" scale="${{scale}}"/></geometry>
</visual><inertial><mass value="0.3"/><inertia ixx="1e-3" iyy="1e-3" izz="1e-3"/></inertial></link>
</xacro:macro><xacro:macro name="hinge" params="n z axis"><joint name="j${{n}}" type="revolute">
<parent link="l${{n - 1}}"/><child link="l${{n}}"/><origin xyz="0 0 ${{z}}"/><axis xyz="${{axis}}"/>
<limit lower="-2.8" upper="2.8" velocity="3" effort="50"/></joint></xacro:macro></robot>"""
_FINGER = """<xacro:part name="{0}" file="package://acme_hand/meshes/finger.stl" scale="{1}"/>
<joint name="{0}" type="prismatic"><parent link="l6"/><child link="{0}"/><origin xyz="0 0 0.04"/>
<axis xyz="0 {2} 0"/><limit lower="0" upper="$(arg stroke)" velocity="0.1" effort="20"/>{3}</joint>"""


def write_robot(folder):
    """Two packages in `folder`, in folders of other names. Returns the path of the arm's xacro."""
    arm, hand = package(folder / "arm-main", "acme_arm"), package(folder / "hand-2", "acme_hand")
    (hand / "urdf/macros.xacro").write_text(_MACROS)
    FINGER.copy().apply_scale(1000).export(hand / "meshes/finger.stl")
    (hand / "meshes/palm.dae").write_text(dae(PALM.copy().apply_scale(100), 0.01))
    BASE.export(arm / "meshes/base.obj")
    text = '<xacro:part name="l0" file="../meshes/base.obj"/>'
    for n, (z, axis) in enumerate(zip((0.15, *LENGTHS), "zyyzyz", strict=True), 1):
        file = "file://$(find acme_hand)/meshes/palm.dae"
        if n < 6:
            BONES[n - 1].export(arm / f"meshes/bone{n}.stl")
            file = f"package://acme_arm/meshes/bone{n}.stl"
        text += f"""<xacro:part name="l{n}" file="{file}"/>
        <xacro:hinge n="{n}" z="{z}" axis="{"0 0 1" if axis == "z" else "0 1 0"}"/>"""
    text += _FINGER.format("a", "0.001 0.001 0.001", 1, "")
    text += _FINGER.format("b", "0.001 -0.001 0.001", -1, '<mimic joint="a"/>')
    (arm / "urdf/arm.urdf.xacro").write_text(
        f"""<robot name="acme" {_XMLNS}><xacro:arg name="stroke" default="0.04"/>
        <xacro:include filename="$(find acme_hand)/urdf/macros.xacro"/>{text}
        <gazebo><parameters>$(find acme_gazebo)/gains.yaml</parameters></gazebo></robot>"""
    )
    return arm / "urdf/arm.urdf.xacro"
