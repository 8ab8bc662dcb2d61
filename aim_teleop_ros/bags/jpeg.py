"""A camera's picture, to and from the bytes of a CompressedImage."""

import io
import time
from typing import NamedTuple

import numpy as np
from PIL import Image

_FRESH = 0.5  # s


def encode(picture: np.ndarray) -> bytes:
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def decode(data: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


class Shot(NamedTuple):
    data: bytes
    heard: float  # s, monotonic

    def picture(self) -> np.ndarray | None:
        """None once it is too old to act on."""
        return decode(self.data) if time.monotonic() - self.heard < _FRESH else None
