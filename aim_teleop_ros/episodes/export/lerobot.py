"""LeRobot's dataset v3.0, with one table and one video for each episode, so that no time can drift."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.episodes.collection import write_json
from aim_teleop_ros.episodes.export.rows import Episode, Job, remarks_on
from aim_teleop_ros.episodes.take import Take
from aim_teleop_ros.episodes.workers import on_every_core
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.senders.policy.vectors import POSE_NAMES, pose_numbers

_CHUNK = 1000  # files in a folder
_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _VIDEO = f"data/{_FILE}.parquet", f"videos/{{video_key}}/{_FILE}.mp4"
_QUANTILES = (1, 10, 50, 90, 99)
_ENCODING = {"g": "2", "crf": "23", "preset": "ultrafast", "threads": "1"}
# The task's text must be the table's index in pandas, or LeRobot reads its number as the text.
_INDEXED_BY_TASK = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {
            "name": name,
            "field_name": name,
            "pandas_type": kind,
            "numpy_type": stored,
            "metadata": None,
        }
        for name, kind, stored in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}
_Stats = dict[str, np.ndarray]


class _Episode(NamedTuple):
    task: str
    columns: dict[str, np.ndarray]
    video_stats: dict[str, _Stats]
    remarks: list[str]


def _place(index: int) -> dict[str, int]:
    return {"chunk_index": index // _CHUNK, "file_index": index % _CHUNK}


def _new(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _stats(rows: np.ndarray, count: int, shape: Sequence[int] = (-1,)) -> _Stats:
    rows = rows.reshape(len(rows), -1).astype(float)
    found = {name: getattr(rows, name)(axis=0) for name in ("min", "max", "mean", "std")}
    found |= {f"q{each:02d}": np.percentile(rows, each, axis=0) for each in _QUANTILES}
    return {name: each.reshape(shape) for name, each in found.items()} | {
        "count": np.array([count])
    }


def _joined(a: _Stats, b: _Stats) -> _Stats:
    """Quantiles are averaged, as LeRobot's own are."""
    count = a["count"] + b["count"]
    share = float((b["count"] / count)[0])
    both = {name: (1 - share) * a[name] + share * b[name] for name in a}
    spread = share * (1 - share) * (a["mean"] - b["mean"]) ** 2
    both["std"] = np.sqrt((1 - share) * a["std"] ** 2 + share * b["std"] ** 2 + spread)
    extremes = {"min": np.minimum(a["min"], b["min"]), "max": np.maximum(a["max"], b["max"])}
    return both | extremes | {"count": count}


def _write_videos(job: Job, index: int, take: Take) -> dict[str, _Stats]:
    files, streams, samples = {}, {}, {name: list[np.ndarray]() for name in job.sizes}
    counts = dict.fromkeys(job.sizes, 0)
    with contextlib.ExitStack() as stack:
        for name, (height, width, _) in job.sizes.items():
            path = _new(job.folder / _VIDEO.format(video_key=_key(name), **_place(index)))
            files[name] = file = stack.enter_context(av.open(str(path), "w"))
            streams[name] = stream = file.add_stream("libx264", RATE, options=dict(_ENCODING))
            stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        for name, picture in job.pictures(take):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts = counts[name]
            files[name].mux(streams[name].encode(frame))
            if counts[name] % max(1, len(take) // 20) == 0:
                samples[name].append(picture[::8, ::8].reshape(-1, 3) / 255)
            counts[name] += 1
        for name, stream in streams.items():
            files[name].mux(stream.encode())
    return {
        _key(n): _stats(np.concatenate(each), len(take), (3, 1, 1)) for n, each in samples.items()
    }


def _key(camera: str) -> str:
    return f"observation.images.{camera}"


def _parts_key(job: Job) -> str:
    """A policy is given all that begins with `observation`, and one that sees must not be told this."""
    return "parts.pose" if job.has_images else "observation.environment_state"


def _convert(job: Job, numbered: tuple[int, Episode]) -> _Episode:
    take, names = job.read(numbered[1]), loaded(job.cell)[1].part_names
    is_last = np.arange(len(take)) == len(take) - 1
    columns = {
        "observation.state": job.states(take),
        "action": job.actions(take),
        "intervention": np.array(take.interventions()),
        "next.done": is_last,
        "next.success": is_last & take.notes.succeeded,
    }
    if job.has_parts:
        poses = [[pose_numbers(at[name]) for name in names] for at in take.parts]
        columns[_parts_key(job)] = np.array(poses, np.float32).reshape(len(take), -1)
    return _Episode(
        take.notes.task, columns, _write_videos(job, numbered[0], take), remarks_on(take)
    )


def _arrow(values: np.ndarray) -> pa.Array:
    flat = pa.array(values.ravel())
    return flat if values.ndim == 1 else pa.FixedSizeListArray.from_arrays(flat, values.shape[1])


def _features(job: Job, columns: dict[str, np.ndarray]) -> dict[str, Any]:
    parts = [f"{part}.{name}" for part in loaded(job.cell)[1].part_names for name in POSE_NAMES]
    names = {"observation.state": job.names(), "action": job.names(), _parts_key(job): parts}
    features: dict[str, Any] = {
        key: {"dtype": each.dtype.name, "shape": each.shape[1:] or [1], "names": names.get(key)}
        for key, each in columns.items()
    }
    for name, (height, width, channels) in job.sizes.items():
        video = {"height": height, "width": width, "channels": channels, "fps": RATE}
        video |= {"codec": "h264", "pix_fmt": "yuv420p"}  # type: ignore[dict-item]
        features[_key(name)] = {
            "dtype": "video",
            "shape": [height, width, channels],
            "names": ["height", "width", "channels"],
            "info": {f"video.{key}": each for key, each in video.items()} | {"is_depth_map": False},
        }
    return features


def _entry(index: int, first: int, episode: _Episode, stats: dict[str, _Stats]) -> dict[str, Any]:
    length = len(episode.columns["action"])
    entry: dict[str, Any] = {"episode_index": index, "tasks": [episode.task], "length": length}
    entry |= {"dataset_from_index": first, "dataset_to_index": first + length}
    places = {"data": _place(index), "meta/episodes": _place(0)}
    times = {"from_timestamp": 0.0, "to_timestamp": length / RATE}
    nested: dict[str, dict[str, Any]] = {**places}
    nested |= {f"videos/{key}": {**_place(index), **times} for key in episode.video_stats}
    nested |= {f"stats/{key}": _as_lists(each) for key, each in stats.items()}
    return entry | {
        f"{a}/{b}": value for a, fields in nested.items() for b, value in fields.items()
    }


def _as_lists(stats: _Stats) -> dict[str, Any]:
    return {name: each.tolist() for name, each in stats.items()}


def write(job: Job, episodes: Sequence[Episode]) -> Iterator[list[str]]:
    """Yields each episode's remarks, once it is written."""
    tasks, entries, totals, frames = dict[str, int](), [], dict[str, _Stats](), 0
    for index, episode in enumerate(on_every_core(partial(_convert, job), enumerate(episodes))):
        steps = np.arange(len(episode.columns["action"]))
        columns = episode.columns | {
            "timestamp": (steps / RATE).astype(np.float32),
            "frame_index": steps,
            "episode_index": np.full_like(steps, index),
            "index": frames + steps,
            "task_index": np.full_like(steps, tasks.setdefault(episode.task, len(tasks))),
        }
        table = pa.table({key: _arrow(each) for key, each in columns.items()})
        pq.write_table(table, _new(job.folder / _DATA.format(**_place(index))))
        stats = {
            key: _stats(each, len(steps)) for key, each in columns.items()
        } | episode.video_stats
        totals = {
            key: _joined(totals[key], each) if totals else each for key, each in stats.items()
        }
        entries.append(_entry(index, frames, episode, stats))
        frames += len(steps)
        yield episode.remarks

    meta = job.folder / "meta"
    listed = _new(meta / f"episodes/{_FILE}.parquet".format(**_place(0)))
    pq.write_table(pa.Table.from_pylist(entries), listed)
    table = pa.table({"task_index": list(tasks.values()), "task": list(tasks)})
    indexed = table.replace_schema_metadata({"pandas": json.dumps(_INDEXED_BY_TASK)})
    pq.write_table(indexed, meta / "tasks.parquet")
    write_json(meta / "stats.json", {key: _as_lists(each) for key, each in totals.items()})
    info = {
        "codebase_version": "v3.0",
        "robot_type": loaded(job.cell)[0].urdf.name,
        "fps": RATE,
        "total_episodes": len(entries),
        "total_frames": frames,
        "total_tasks": len(tasks),
        "chunks_size": _CHUNK,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "splits": {"train": f"0:{len(entries)}"},
        "data_path": _DATA,
        "video_path": _VIDEO if job.has_images else None,
        "features": _features(job, columns),
    }
    write_json(meta / "info.json", info)
