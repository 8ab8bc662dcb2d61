"""Reads the frames of a webcam or a video file with PyAV, as they are captured or fall due."""

import contextlib
import errno
import os
import stat
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import av

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.scene.devices import Device

STALE = 0.5  # s after its capture at which a frame is no longer worth publishing
_V4L2_MAJOR = 81  # Linux's major number for video devices
_DEFAULT_SIZE, _RATE = (640, 480), 30  # to ask of a webcam; its driver takes the nearest it has
_LONGEST_FRAME = 10.0  # s; a longer step in a file's timestamps is a discontinuity
_NOT_A_WEBCAM = "is not a video capture device; name one that ends in index0 in /dev/v4l/by-id"
_UNPLUGGED = "is not connected; plug it in, or name one that is listed in /dev/v4l/by-id"
_NOT_A_VIDEO = "has no video that can be read; name a webcam, or a video such as an MP4 file"
_WEBCAM_FAULTS = {
    errno.ENOENT: _UNPLUGGED,
    errno.ENODEV: _UNPLUGGED,
    errno.ENXIO: _UNPLUGGED,
    errno.EACCES: "may not be opened; run `sudo usermod -aG video $USER`, and log in again",
    errno.EPERM: "may not be opened; if this is a container, give it the device",
    errno.EBUSY: "is in use; close the other program, and give each camera its own device",
    errno.ENOSPC: "has too little USB bandwidth; use another USB port, or a smaller size",
    errno.ENOTTY: _NOT_A_WEBCAM,
    errno.EINVAL: _NOT_A_WEBCAM,
}
_FILE_FAULTS = {
    errno.ENOENT: "is not found; correct the path, which a scene gives from its own folder",
    errno.EACCES: "may not be read; change its permissions",
}


class Frame(NamedTuple):
    content: bytes | av.VideoFrame  # The bytes are a JPEG that has not been checked.
    captured: float  # s, monotonic


def frames_of(device: Device) -> Iterator[Frame]:
    """Yield the device's frames without end. Raises `TeleopError` when it gives no more."""
    path = device.path
    is_file = os.path.isfile(path) or not (path.startswith("/dev/") or os.path.exists(path))
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            yield from played(path)
        # No other device is opened, since opening a serial port can reset what is on it.
        elif stat.S_ISCHR(status.st_mode) and os.major(status.st_rdev) == _V4L2_MAJOR:
            yield from _captured(path, device.size or _DEFAULT_SIZE)
        problem = _NOT_A_VIDEO if is_file else _NOT_A_WEBCAM
    except (OSError, av.FFmpegError) as error:
        other = _NOT_A_VIDEO if is_file else f"has failed ({error.strerror}); plug it in again"
        problem = (_FILE_FAULTS if is_file else _WEBCAM_FAULTS).get(error.errno or 0, other)
    raise TeleopError(f"{path} {problem}")


def _contents(stream: Any, packet: av.Packet) -> list[Any]:
    """Return a packet's JPEG, or else the frames that it completes. A corrupt packet has none."""
    if stream.codec_context.name == "mjpeg":
        return [bytes(packet)] if packet.size else []
    try:
        return stream.codec_context.decode(packet)
    except av.InvalidDataError:
        return []


def _open_webcam(path: str, size: tuple[int, int]) -> Any:
    options = {"video_size": f"{size[0]}x{size[1]}", "framerate": str(_RATE)}
    try:  # Two uncompressed streams do not fit on one USB 2 bus.
        return av.open(path, format="v4l2", container_options=options | {"input_format": "mjpeg"})
    except av.FFmpegError as error:
        if error.errno != errno.EINVAL:
            raise
    return av.open(path, format="v4l2", container_options=options)


def _copied(packet: av.Packet) -> tuple[bytes, int]:
    """Return a webcam packet's data and stamp. The packet must be freed before the webcam closes."""
    return bytes(packet), packet.pts or 0


def _captured(path: str, size: tuple[int, int]) -> Iterator[Frame]:
    with _open_webcam(path, size) as webcam, contextlib.closing(webcam.demux()) as packets:
        stream, is_our_clock = webcam.streams.video[0], None
        for data, stamp in map(_copied, packets):
            now, captured = time.monotonic(), stamp * float(stream.time_base)
            if not data:  # The driver has marked it as corrupt.
                continue
            if is_our_clock is None:  # A USB webcam's driver stamps on the monotonic clock.
                is_our_clock = abs(now - captured) < _LONGEST_FRAME
            for content in _contents(stream, av.Packet(data)):
                yield Frame(content, min(captured, now) if is_our_clock else now)


def _timed_contents(path: str) -> Iterator[tuple[Any, float]]:
    """Yield each frame of a video file, with the seconds by which it follows the frame before."""
    # A playlist must not lead to the network.
    with av.open(path, container_options={"protocol_whitelist": "file"}) as file:
        stream = next(iter(file.streams.video), None)
        # FFmpeg would show a text file as a video of a terminal.
        if not (stream and stream.codec_context) or file.format.name == "tty":
            return
        period, last = 1 / float(stream.guessed_rate or _RATE), None
        with contextlib.suppress(av.FFmpegError):  # A file that was cut short plays up to the cut.
            for packet in file.demux(stream):
                for content in _contents(stream, packet):
                    stamp: Any = (packet if isinstance(content, bytes) else content).pts
                    is_timed = stamp is not None and last is not None
                    step = float((stamp - last) * stream.time_base) if is_timed else 0.0
                    period, last = step if 0.0 < step < _LONGEST_FRAME else period, stamp
                    yield content, period


def played(
    path: str,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Iterator[Frame]:
    """Yield a video file's frames at its own rate, over and over. It ends if the file has none."""
    due, has_frames = clock(), True
    while has_frames:
        has_frames = False
        for content, step in _timed_contents(path):
            due, now, has_frames = due + step, clock(), True
            if now - due > STALE / 2:  # After a stall it goes on from here, and does not hurry.
                due = now
            sleep(max(0.0, due - now))
            yield Frame(content, due)
