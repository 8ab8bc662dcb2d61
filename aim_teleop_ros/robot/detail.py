"""The accuracy to which meshes are decomposed into convex pieces, for each use of the pieces."""

from typing import NamedTuple


class Detail(NamedTuple):
    """A mesh is cut until it is within the tolerance, or has `most_pieces`."""

    tolerance: float  # m by which a piece may stand off the surface
    most_pieces: int
    most_corners: int = 64  # in one piece
    # Extra pieces that are reserved for holes. With 0, small or sealed hollows may be filled.
    pieces_for_holes: int = 0


CONTACT = Detail(0.0002, 128, 1024, pieces_for_holes=512)  # a scene's bodies, in a simulator
AVOIDANCE = Detail(0.002, 32)  # a scene's bodies, for the arms' clearance and the planner
HAND = Detail(0.0005, 32)  # a robot's links, from its last arm joint on
ARM = Detail(0.003, 8)  # a robot's other links
