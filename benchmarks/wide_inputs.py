"""The inputs of the wide benchmark. Each takes a `size`, and is ten times larger for 10 than for 1."""

import random

import trimesh
import yaml


def _written(path, data):
    path.write_text(yaml.safe_dump(data))
    return path


def scene(folder, size):
    """Five parts with a goal each on the R1's table, and 20 obstacles beyond it, for each `size`."""
    parts = [
        {
            "name": f"part_{i}",
            "box": [0.02, 0.02, 0.02],
            "xyz": [0.55 + 0.05 * (i % 5), -0.25 + 0.05 * (i // 5), 0.911],
            "scatter": {"x": 0.01, "y": 0.01, "yaw": 1.0},
        }
        for i in range(5 * size)
    ]
    obstacles = [
        {
            "name": f"post_{i}",
            "cylinder": [0.01, 0.2],
            "xyz": [1.0 + i // 20 / 20, i % 20 / 20, 1.0],
        }
        for i in range(20 * size)
    ]
    goals = [{"part": part["name"], "rests_on": "post_0"} for part in parts]
    data = {"parts": parts, "obstacles": obstacles, "goals": goals}
    return _written(folder / f"scene_{size}.yaml", data)


def mesh_scene(folder, size):
    """A scene with a round part of 2,000 triangles for each `size`, not yet in any cache."""
    mesh = trimesh.creation.cylinder(random.uniform(0.029, 0.03), 0.1, sections=500 * size)
    mesh.export(path := folder / f"part_{size}.stl")
    part = {"name": "part", "mesh": path.name, "xyz": [0.7, 0.0, 0.951]}
    return _written(folder / f"mesh_scene_{size}.yaml", {"parts": [part]})


def waypoints(folder, size):
    """A script that takes two seconds of motion for each `size`."""
    steps = [{"by": [0, 0, rise], "speed": 0.04} for rise in (0.04, -0.04) * size]
    return _written(folder / f"waypoints_{size}.yaml", {"waypoints": steps})


def urdf(folder, size):
    """A six-joint arm whose links have about 2,000 triangles for each `size`, not yet in any cache."""
    text = ['<robot name="arm"><link name="link_0"/>']
    for i, axis in enumerate(("0 0 1", "0 1 0", "0 1 0", "0 0 1", "0 1 0", "0 0 1"), 1):
        mesh = trimesh.creation.cylinder(random.uniform(0.029, 0.03), 0.12, sections=500 * size)
        mesh.export(path := folder / f"link_{size}_{i}.stl")
        text.append(f"""
<link name="link_{i}"><visual><geometry><mesh filename="{path}"/></geometry></visual></link>
<joint name="joint_{i}" type="revolute"><parent link="link_{i - 1}"/><child link="link_{i}"/>
<origin xyz="0 0 0.15"/><axis xyz="{axis}"/><limit lower="-3" upper="3" effort="50" velocity="2"/></joint>""")
    (path := folder / f"arm_{size}.urdf").write_text("".join(text) + "</robot>")
    return path


def source(folder, size):
    """A ROS node with 50 callbacks, and a main function of 100 statements, for each `size`."""
    count = range(50 * size)
    lines = ["import math, time", "class Node:", "    def __init__(self):"]
    lines += [f"        self.create_timer(0.1, self.tick_{i})" for i in count]
    for i in count:
        lines += [f"    def tick_{i}(self):", f"        self.x_{i} = math.cos(time.monotonic())"]
    lines += ["def main(x_0):"]
    lines += [f"    x_{i + 1} = math.sin(x_{i}) / 2 + len(str(x_{i}))" for i in range(100 * size)]
    (path := folder / f"node_{size}.py").write_text("\n".join(lines))
    return path
