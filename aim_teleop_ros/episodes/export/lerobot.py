"""LeRobot's dataset v3.0, with one table and one video for each episode, so that no time can drift."""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from av.video.reformatter import VideoReformatter

from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.episodes.cell import copy_of
from aim_teleop_ros.episodes.data import EpisodeData
from aim_teleop_ros.episodes.export import statistics
from aim_teleop_ros.episodes.export.rows import Job, remarks_on
from aim_teleop_ros.episodes.export.selection import Source
from aim_teleop_ros.episodes.export.statistics import Stats
from aim_teleop_ros.episodes.storage import write_json
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.senders.policy.encoding import part_row
from aim_teleop_ros.senders.policy.features import IMAGES, PARTS, STATE
from aim_teleop_ros.senders.policy.vectors import POSE_NAMES

_CHUNK = 1000  # files in a folder
_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _VIDEO = f"data/{_FILE}.parquet", f"videos/{{video_key}}/{_FILE}.mp4"
_BATCH = 50  # episodes whose entries are converted together
_GROUP = 2  # frames from one key frame to the next
_SAMPLES = 32  # the fewest frames of a video from which its statistics are taken
_ENCODING = {"g": str(_GROUP), "crf": "23", "preset": "ultrafast", "threads": "1"}
# The task's text must be the table's index in pandas, or LeRobot reads its number as the text.
_INDEXED_BY_TASK = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": raw, "metadata": None}
        for name, kind, raw in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}
PART_POSES, _PART_JOINTS = "parts.pose", "parts.joint"
# What `aim-teleop train` needs beside the pictures. The first two are the state and action as poses.
TOOL_STATE, TOOL_ACTION = "tools.state", "tools.action"
CAMERA_POSES, ROBOT_JOINTS = "cameras.pose", "robot.joint"
CELL = "cell"  # the folder with a copy of the robot and the scene
UNITS: dict[str, str] = {}  # The robot decides them.
_Arrays = dict[str, np.ndarray]  # by feature


class _Episode(NamedTuple):
    task: str
    columns: dict[str, np.ndarray]
    histograms: dict[str, np.ndarray]  # of each video
    remarks: list[str]


def _place(index: int) -> dict[str, int]:
    return {"chunk_index": index // _CHUNK, "file_index": index % _CHUNK}


def data_file(index: int) -> str:
    return _DATA.format(**_place(index))


def video_file(key: str, index: int) -> str:
    return _VIDEO.format(video_key=key, **_place(index))


def _new(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_videos(job: Job, index: int, episode: EpisodeData) -> dict[str, np.ndarray]:
    """Return the histogram of each video, by its key."""
    files, streams, paths = {}, {}, {}
    counts = dict.fromkeys(job.sizes, 0)
    with contextlib.ExitStack() as stack:
        for name, (height, width, _) in job.sizes.items():
            key = IMAGES + name
            paths[key] = path = _new(job.folder / video_file(key, index))
            files[name] = file = stack.enter_context(av.open(str(path), "w"))
            streams[name] = stream = file.add_stream("libx264", RATE, options=dict(_ENCODING))
            stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        for name, picture in job.pictures(episode):
            form = "rgba" if picture.shape[2] == 4 else "rgb24"
            frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(picture), form)
            frame.pts = counts[name]
            files[name].mux(streams[name].encode(frame))
            counts[name] += 1
        for name, stream in streams.items():
            files[name].mux(stream.encode())
    return {key: _histogram_of(path, len(episode)) for key, path in paths.items()}


def _histogram_of(path: Path, frames: int) -> np.ndarray:
    """Read the video back, because a trainer sees its pictures only after the lossy encoding.

    Of a long video, evenly spaced key frames are read, and each stands for the frames up to the next.
    """
    stride, convert = max(1, _GROUP * (frames // (_GROUP * _SAMPLES))), VideoReformatter().reformat
    with av.open(str(path)) as file:
        packets = file.demux(video=0)
        sampled = (each for n, each in enumerate(packets) if n % stride == 0 or not each.size)
        pictures = (convert(frame, format="rgba") for each in sampled for frame in each.decode())
        counts = [statistics.histogram(each.to_ndarray()) for each in pictures]
    return np.tensordot(np.diff(range(0, frames, stride), append=frames), counts, 1)


def _parts_key(job: Job) -> str:
    """Return the key of the part poses. For a vision policy it must not begin with `observation`."""
    return PARTS if job.encoder.features.parts else PART_POSES


def _convert(job: Job, index: int, episode: EpisodeData) -> _Episode:
    scene = loaded(job.cell)[1]
    names = scene.part_names
    is_last = np.arange(len(episode)) == len(episode) - 1
    columns = {
        STATE: job.states(episode),
        "action": job.actions(episode),
        "intervention": np.array(episode.interventions()),
        "next.done": is_last,
        "next.success": is_last & episode.notes.succeeded,
    }
    if job.has_parts:
        columns[_parts_key(job)] = np.array([part_row(names, poses) for poses in episode.parts])
    if job.has_parts and scene.joints:
        positions = (scene.frames(poses).joints for poses in episode.parts)
        columns[_PART_JOINTS] = np.array([[*each.values()] for each in positions], np.float32)
    if job.sizes and job.encoder.features.action == "joints":
        posed = job.as_poses()
        columns |= {TOOL_STATE: posed.states(episode), TOOL_ACTION: posed.actions(episode)}
    if job.is_drawn and job.has_parts:
        columns[CAMERA_POSES] = job.camera_poses(episode)
        columns[ROBOT_JOINTS] = job.every_joint(episode)
    histograms = _write_videos(job, index, episode)
    return _Episode(episode.notes.task, columns, histograms, remarks_on(episode))


def _arrow(values: np.ndarray) -> pa.Array:
    """Return a column. LeRobot expects a feature of one number to be a scalar, and not a list."""
    flat, width = pa.array(values.ravel()), values[0].size
    return flat if width == 1 else pa.FixedSizeListArray.from_arrays(flat, width)


def _features(job: Job, columns: dict[str, np.ndarray]) -> dict[str, Any]:
    parts = [f"{part}.{name}" for part in loaded(job.cell)[1].part_names for name in POSE_NAMES]
    numbers = job.encoder.features.names
    names = {STATE: numbers, "action": numbers, _parts_key(job): parts}
    names[_PART_JOINTS] = [f"{part}.pos" for part in loaded(job.cell)[1].joints]
    names[TOOL_STATE] = names[TOOL_ACTION] = job.as_poses().encoder.features.names
    names[ROBOT_JOINTS] = [f"{joint}.pos" for joint in loaded(job.cell)[0].home]
    names[CAMERA_POSES] = [f"{camera}.{name}" for camera in job.sizes for name in POSE_NAMES]
    features: dict[str, Any] = {
        key: {"dtype": each.dtype.name, "shape": each.shape[1:] or [1], "names": names.get(key)}
        for key, each in columns.items()
    }
    for name, (height, width, channels) in job.sizes.items():
        video = {"height": height, "width": width, "channels": channels, "fps": RATE}
        video |= {"codec": "h264", "pix_fmt": "yuv420p"}  # type: ignore[dict-item]
        features[IMAGES + name] = {
            "dtype": "video",
            "shape": [height, width, channels],
            "names": ["height", "width", "channels"],
            "info": {f"video.{key}": each for key, each in video.items()} | {"is_depth_map": False},
        }
    return features


def _entry(index: int, first: int, episode: _Episode, stats: dict[str, Stats]) -> dict[str, Any]:
    length = len(episode.columns["action"])
    entry: dict[str, Any] = {"episode_index": index, "tasks": [episode.task], "length": length}
    entry |= {"dataset_from_index": first, "dataset_to_index": first + length}
    times = {"from_timestamp": 0.0, "to_timestamp": length / RATE}
    nested: dict[str, dict[str, Any]] = {"data": _place(index), "meta/episodes": _place(0)}
    nested |= {f"videos/{key}": {**_place(index), **times} for key in episode.histograms}
    nested |= {f"stats/{key}": _as_lists(each) for key, each in stats.items()}
    return entry | {f"{a}/{b}": each for a, fields in nested.items() for b, each in fields.items()}


def _as_lists(stats: Stats) -> dict[str, Any]:
    return {name: each.tolist() for name, each in stats.items()}


class _Spool:
    """Keeps every frame's numbers on the disk until their statistics are taken, so memory stays flat."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._last = folder, _Arrays()

    def add(self, columns: _Arrays) -> None:
        self._last = columns
        for key, rows in columns.items():
            with open(self._folder / key, "ab") as file:
                file.write(rows.tobytes())

    def features(self) -> Iterator[tuple[str, np.ndarray]]:
        for key, rows in self._last.items():
            yield key, np.fromfile(self._folder / key, rows.dtype).reshape(-1, *rows.shape[1:])


def _totals(job: Job, spool: _Spool, histograms: _Arrays, frames: int) -> dict[str, Any]:
    """Return the statistics of all the frames. Those that a trainer divides by have a floor."""
    scale = np.abs(job.encoder.scale)
    units = {STATE: scale, "action": scale, _parts_key(job): 1.0} | dict.fromkeys(histograms, 1.0)
    totals = {key: statistics.of_rows(rows) for key, rows in spool.features()}
    totals |= {key: statistics.of_pictures(each, frames) for key, each in histograms.items()}
    return {
        key: _as_lists(statistics.floored(each, units[key]) if key in units else each)
        for key, each in totals.items()
    }


def write(job: Job, episodes: Sequence[Source]) -> Iterator[list[str]]:
    """Write the dataset, and yield the remarks on each episode once it is written."""
    with tempfile.TemporaryDirectory(dir=job.folder.parent) as scratch:
        yield from _write(job, episodes, _Spool(Path(scratch)))


def _write(job: Job, episodes: Sequence[Source], spool: _Spool) -> Iterator[list[str]]:
    tasks, entries, frames, histograms = dict[str, int](), [], 0, _Arrays()
    batches = list[pa.Table]()  # Python's own numbers take ten times the memory.
    for index, episode in enumerate(job.each(_convert, episodes)):
        steps = np.arange(len(episode.columns["action"]))
        columns = episode.columns | {
            "timestamp": (steps / RATE).astype(np.float32),
            "frame_index": steps,
            "episode_index": np.full_like(steps, index),
            "index": frames + steps,
            "task_index": np.full_like(steps, tasks.setdefault(episode.task, len(tasks))),
        }
        table = pa.table({key: _arrow(each) for key, each in columns.items()})
        pq.write_table(table, _new(job.folder / data_file(index)))
        stats = {key: statistics.of_rows(each) for key, each in columns.items()}
        for key, each in episode.histograms.items():
            stats[key] = statistics.of_pictures(each, len(steps))
            histograms[key] = histograms.get(key, 0) + each
        spool.add(columns)
        entries.append(_entry(index, frames, episode, stats))
        if len(entries) == _BATCH or index == len(episodes) - 1:
            batches.append(pa.Table.from_pylist(entries))
            entries.clear()
        frames += len(steps)
        yield episode.remarks

    for name, content in copy_of(job.cell).items() if job.sizes else ():
        _new(job.folder / CELL / name).write_bytes(content)
    meta = job.folder / "meta"
    listed = _new(meta / f"episodes/{_FILE}.parquet".format(**_place(0)))
    pq.write_table(pa.concat_tables(batches), listed)
    table = pa.table({"task_index": list(tasks.values()), "task": list(tasks)})
    indexed = table.replace_schema_metadata({"pandas": json.dumps(_INDEXED_BY_TASK)})
    pq.write_table(indexed, meta / "tasks.parquet")
    write_json(meta / "stats.json", _totals(job, spool, histograms, frames))
    info = {
        "codebase_version": "v3.0",
        "robot_type": loaded(job.cell)[0].urdf.name,
        "fps": RATE,
        "total_episodes": len(episodes),
        "total_frames": frames,
        "total_tasks": len(tasks),
        "chunks_size": _CHUNK,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "splits": {"train": f"0:{len(episodes)}"},
        "data_path": _DATA,
        "video_path": _VIDEO if job.sizes else None,
        "features": _features(job, columns),
    }
    write_json(meta / "info.json", info)
