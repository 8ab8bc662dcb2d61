"""Publishing the scene as markers for rviz2, and the obstacles' frames on tf."""

from pathlib import Path

from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from tf2_ros import StaticTransformBroadcaster
from visualization_msgs.msg import Marker, MarkerArray

from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot.convex import placed
from aim_teleop_ros.robot.mesh_files import is_y_up
from aim_teleop_ros.robot.meshes import triangles
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.ros.conversions import fill_pose, transform_message
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.scene.model import Scene

_KINDS = {
    "box": Marker.CUBE,
    "cylinder": Marker.CYLINDER,
    "sphere": Marker.SPHERE,
    "hull": Marker.TRIANGLE_LIST,
    "mesh": Marker.MESH_RESOURCE,
}


def publish_scene(node: Node, scene: Scene) -> None:
    """Publish the scene once, latched. A part's markers follow that part's frame on tf."""
    prefix, markers = spinning.frame_prefix(node), MarkerArray()
    for body in scene.furniture:
        shapes = (placed(body.pose, shape) for shape in body.visuals)
        markers.markers += [_marker(body.name, prefix + WORLD, *each) for each in enumerate(shapes)]
    for body in scene.parts:
        frame = prefix + body.name
        markers.markers += [_marker(body.name, frame, *each) for each in enumerate(body.visuals)]
    node.create_publisher(MarkerArray, "scene/markers", spinning.LATCHED).publish(markers)
    if scene.obstacles:
        stamp = node.get_clock().now().to_msg()
        world = prefix + WORLD
        frames = [transform_message(world, prefix + b.name, b.pose, stamp) for b in scene.obstacles]
        StaticTransformBroadcaster(node).sendTransform(frames)


def _marker(body: str, frame: str, number: int, shape: Shape) -> Marker:
    # Releases of rviz2 disagree on which way is up in a glTF file, so they get its triangles.
    kind = "hull" if is_y_up(shape.file) else shape.kind
    marker = Marker(ns=body, id=number, type=_KINDS[kind], frame_locked=True)
    marker.header.frame_id = frame
    fill_pose(marker.pose, shape.link_from_shape)
    size = shape.size
    if shape.kind in ("cylinder", "sphere"):
        diameter = 2.0 * size[0]
        size = diameter, diameter, size[1] if shape.kind == "cylinder" else diameter
    elif kind == "hull":
        (vertices, faces), size = triangles(shape), (1.0, 1.0, 1.0)
        marker.points = [Point(x=x, y=y, z=z) for x, y, z in vertices[faces.ravel()].tolist()]
    marker.scale = Vector3(**dict(zip("xyz", map(float, size), strict=True)))
    marker.color = ColorRGBA(**dict(zip("rgba", map(float, shape.rgba), strict=True)))
    marker.mesh_resource = Path(shape.file).as_uri() if kind == "mesh" else ""
    return marker
