"""How one episode's drawn pictures look: its light, colours, textures and cameras' mounting."""

import colorsys
from collections.abc import Sequence
from random import Random
from typing import Literal, get_args

from msgspec import field

from aim_teleop_ros.formats import Format
from aim_teleop_ros.geometry import Vector, vector
from aim_teleop_ros.scene.model import Scene

Pattern = Literal["plain", "planks", "tiles", "patches"]


class Surface(Format, frozen=True):
    colour: Vector
    pattern: Pattern = "plain"
    seed: int = 0  # for the pattern's sizes, direction and shades


class Look(Format, frozen=True):
    """The defaults are how a scene looks with no variation."""

    light: Vector = (0.2, -0.3, -1.0)  # the direction in which it shines
    tint: Vector = (1.0, 1.0, 1.0)  # multiplies the red, green and blue of all light
    colours: dict[str, Vector] = field(default_factory=dict)  # added to a body's own, by its name
    table: Surface = Surface((0.74, 0.65, 0.53))
    floor: Surface = Surface((0.5, 0.52, 0.55))
    backdrop: Vector = (0.72, 0.76, 0.8)
    # Each camera's shift in metres, and its rotation vector in radians, in its own frame.
    cameras: dict[str, tuple[Vector, Vector]] = field(default_factory=dict)


def spread(chance: Random, most: float, about: Vector = vector.ZERO) -> Vector:
    """Return a vector of which each element is within `most` of that of `about`."""
    x, y, z = (round(each + chance.uniform(-most, most), 5) for each in about)
    return x, y, z


def draw_look(scene: Scene, cameras: Sequence[str], chance: Random) -> Look:
    """Return a random look within the scene's `variation`."""
    usual, ranges = Look(), scene.variation

    def surface(plain: Surface) -> Surface:
        hue, saturation, value = (
            chance.random(),
            chance.uniform(0, 0.45),
            chance.uniform(0.35, 0.85),
        )
        red, green, blue = (round(x, 3) for x in colorsys.hsv_to_rgb(hue, saturation, value))
        drawn = Surface(
            (red, green, blue), chance.choice(get_args(Pattern)), chance.getrandbits(31)
        )
        return drawn if ranges.textures else plain

    brightness = 1.0 + chance.uniform(-ranges.lighting, ranges.lighting)
    return Look(
        light=spread(chance, 2.0 * ranges.lighting, usual.light),
        tint=spread(chance, ranges.lighting / 5.0, (brightness,) * 3),
        colours={b.name: spread(chance, ranges.colours) for b in (*scene.obstacles, *scene.parts)},
        table=surface(usual.table),
        floor=surface(usual.floor),
        backdrop=surface(Surface(usual.backdrop)).colour,
        cameras={
            name: (spread(chance, ranges.camera), spread(chance, ranges.camera_turn))
            for name in cameras
        },
    )
