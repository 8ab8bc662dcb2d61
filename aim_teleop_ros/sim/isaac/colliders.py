"""Selects a body's colliders for PhysX, which has no collision classes and so needs the exact solid."""

import numpy as np

from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.scene.model import Body, Contact

_ENVELOPES = (Contact.ENVELOPE, Contact.TIPS)
_ROUNDING = 1e-6  # m


def true_shapes(body: Body) -> list[Shape]:
    """Return the body's colliders without its envelopes.

    A gear's hub fills its bore, so the hub is replaced by the bore's wedges, cut to the hub's
    radius.
    """
    shapes = [shape for shape, contact in body.colliders if contact not in _ENVELOPES]
    hubs = [s for s, contact in body.colliders if contact == Contact.TOOTH and s.kind == "cylinder"]
    wedges = [shape for shape, contact in body.colliders if contact == Contact.BORE]
    for hub in hubs:
        cut = {wedge: inner for wedge in wedges if (inner := _within(hub, wedge))}
        shapes = [cut.get(shape, shape) for shape in shapes if shape is not hub or not cut]
    return shapes


def _within(hub: Shape, wedge: Shape) -> Shape | None:
    """Return `wedge` cut to the radius of `hub`, or None if it is not part of that hub's bore."""
    radius, height = hub.size
    hub_from_wedge = hub.link_from_shape.inverse() @ wedge.link_from_shape
    points = np.array([hub_from_wedge.apply(point) for point in wedge.points])
    radii = np.hypot(points[:, 0], points[:, 1])
    is_within_height = np.abs(points[:, 2]).max() <= height / 2 + _ROUNDING
    if not (is_within_height and radii.min() < radius <= radii.max()):
        return None
    points[:, :2] *= np.minimum(1.0, radius / radii)[:, None]
    middle = points[radii >= radius, :2].sum(axis=0)  # the middle of the wedge's rim
    x, y = (middle * radius / np.linalg.norm(middle)).tolist()
    corners = (*map(tuple, points.tolist()), (x, y, -height / 2), (x, y, height / 2))
    return Shape("hull", link_from_shape=hub.link_from_shape, points=corners)
