"""Generates the textures of the table and the floor, as mosaics of triangles in a few shades.

Where there is no GPU, a mosaic is quicker to draw than an image on the surface.
"""

import numpy as np

from aim_teleop_ros.scene.look import Surface

SHADES = 4
_CONTRAST = 0.22  # the most that a shade differs from its surface's colour, as a share of that
# The numbers of cells along x and along y of each layout that a pattern has.
_GRIDS = {
    "plain": [(1, 1)],
    "planks": [(14, 2), (3, 20), (8, 3)],
    "tiles": [(5, 10), (7, 13), (9, 9)],
    "patches": [(5, 9), (7, 12), (10, 7)],
}
LAYOUTS = [(pattern, grid) for pattern, grids in _GRIDS.items() for grid in grids]


def mosaic(layout: int) -> list[np.ndarray]:
    """Return the triangles of each shade, as n x 3 x 2 points that cover the square from -1 to 1."""
    (pattern, grid), chance = LAYOUTS[layout], np.random.default_rng(layout)
    points = np.dstack(np.meshgrid(*(np.linspace(-1.0, 1.0, n + 1) for n in grid), indexing="ij"))
    if pattern == "patches":
        points[1:-1, 1:-1] += chance.uniform(-0.45, 0.45, points[1:-1, 1:-1].shape) / grid
    a, b, c, d = points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]
    triangles = np.stack([np.stack(each, axis=2) for each in ((a, b, c), (a, c, d))])
    shades = chance.integers(SHADES, size=(2 if pattern == "patches" else 1, *grid))
    if pattern == "tiles":  # Neighbouring tiles always differ.
        shades = shades // 2 * 2 + np.indices(grid).sum(axis=0) % 2
    shades = np.broadcast_to(shades, triangles.shape[:3])
    return [triangles[shades == shade] for shade in np.unique(shades)]


def choose(surface: Surface) -> tuple[int, np.ndarray]:
    """Return the index of the surface's layout, and the colour of each shade."""
    chance = np.random.default_rng(surface.seed)
    layout = chance.choice(
        [n for n, (pattern, _) in enumerate(LAYOUTS) if pattern == surface.pattern]
    )
    factors = 1.0 + chance.uniform(-_CONTRAST, _CONTRAST, SHADES) * (surface.pattern != "plain")
    return int(layout), np.outer(factors, surface.colour).clip(0.0, 1.0)
