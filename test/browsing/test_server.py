"""The episode page's server, without a browser."""

import http.client
import io
import json
import shutil
import socket

import numpy as np
import psutil
import pytest
from PIL import Image

from aim_teleop_ros.browsing import playing
from aim_teleop_ros.browsing.listing import listing
from aim_teleop_ros.browsing.summarising import summarise_some
from aim_teleop_ros.episodes.collection import Collection
from support.demonstrations import browsed, demonstrate, episodes, some_episodes
from support.episodes import recording_in
from support.makers import CHECKOUT
from support.waiting import wait_for

DROP = json.dumps({"type": "drop", "numbers": [1]})


def ask(server, path, body=None, **headers):
    link = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    link.request("GET" if body is None else "POST", path, body, headers)
    with link.getresponse() as response:
        response.body = response.read()
    link.close()
    return response


def rows_of(folder):
    start = 0
    while start is not None:
        start, _ = summarise_some(folder, [], start)
    return json.loads(b"".join(listing(Collection(folder), "")))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with browsed(folder := some_episodes(tmp_path_factory.mktemp("one"), [1])) as server:
        server.folder, server.own = folder, {"Origin": f"http://127.0.0.1:{server.port}"}
        yield server


def test_it_listens_on_loopback_and_takes_a_change_only_from_its_own_page(server):
    links = psutil.Process(server.popen.pid).net_connections("tcp")
    assert [each.laddr.ip for each in links if each.status == "LISTEN"] == ["127.0.0.1"]
    rebound = f"elsewhere.test:{server.port}"
    for headers in (
        {},
        {"Origin": "null"},
        {"Origin": "http://elsewhere.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": f"http://{rebound}", "Host": rebound},
    ):
        assert ask(server, "/episodes/change", DROP, **headers).status == 403
    assert ask(server, "/episodes/list", Host=rebound).status == 403
    assert not (server.folder / "edits.json").exists()
    assert ask(server, "/episodes/list").headers["cross-origin-resource-policy"] == "same-origin"
    assert "frame-ancestors 'self'" in ask(server, "/episodes/").headers["content-security-policy"]
    tunnel = {"Origin": "http://localhost:9000", "Host": "localhost:9000"}  # as through ssh -L
    assert ask(server, "/episodes/change", DROP, **tunnel).status == 204
    assert Collection(server.folder).kept() == []


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("{", 400),
        (b"\xff", 400),
        ('{"type": "purge", "numbers": []}', 400),
        ('{"type": "relabel", "numbers": [1], "task": "\\ud800"}', 400),
        ('{"type": "drop", "numbers": [2]}', 409),
        ('{"type": "trim", "numbers": [1], "start": 1e308}', 409),
        ('{"type": "tag", "numbers": [1], "tags": [" "]}', 409),
    ],
)
def test_a_bad_request_is_refused_with_its_reason(server, body, status):
    before = list(Collection(server.folder).entries())
    response = ask(server, "/episodes/change", body, **server.own)
    assert response.status == status and json.loads(response.body)["error"]
    assert list(Collection(server.folder).entries()) == before and "Traceback" not in server.output


def test_a_request_past_the_limit_is_refused_before_it_is_read(server):
    assert (
        ask(server, "/episodes/change", "", **server.own, **{"Content-Length": "9000000"}).status
        == 413
    )


def test_a_killed_worker_is_replaced(server):
    assert ask(server, "/episodes/1/key/0").status == 200
    for worker in (each for each in server.children() if "spawn_main" in " ".join(each.cmdline())):
        worker.kill()
    wait_for(lambda: ask(server, "/episodes/1/key/0").status == 200)
    assert b"no frame 60" in ask(server, "/episodes/1/key/60").body


def test_a_wrong_folder_or_port_gets_one_line(server, tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert episodes("browse", server.folder, "--port", taken.getsockname()[1]) == 2
    assert episodes("browse", tmp_path) == episodes("browse", server.folder, "--port", 70000) == 2
    in_use, folder, port = capsys.readouterr().err.splitlines()
    assert "in use; choose another with --port" in in_use and "no collection.json" in folder
    assert "expected 1 to 65535" in port


def test_a_collection_of_release_0_1_0_plays_and_is_left_as_it_was(tmp_path):
    (stored,) = (CHECKOUT / "test/released").rglob("collection")
    folder = shutil.copytree(stored, tmp_path / "old")
    before = sorted(folder.rglob("*"))
    rows = rows_of(folder)["episodes"]
    assert [(row["drivers"], row["good"], row["figures"]["force"]) for row in rows] == [
        (["script"], True, None),
        (["multiplied"], True, None),
    ]
    for row in rows:
        cameras = json.loads(playing.timeline(folder, row["number"], row["key"]))["cameras"]
        poses, *pictures = playing.frame(folder, row["number"], row["key"], 0)
        assert json.loads(poses)["planet"][:2] == pytest.approx(row["places"]["planet"], abs=1e-3)
        assert len(pictures) == len(cameras) == 3 and row["thumbnail"]
        assert all(np.std(Image.open(io.BytesIO(each))) > 10 for each in pictures)
    assert sorted(folder.rglob("*")) == before


def test_a_followers_force_is_flagged_against_its_own_gentler_bound(tmp_path):
    for details, force in (
        ({"follower": "/dev/ttyACM0"}, 3.0),
        ({"follower": "/a"}, 1.0),
        ({}, 3.0),
    ):
        with recording_in(tmp_path, **details) as recording:
            demonstrate(recording, 1, 1.0, force=force)
    assert [row["flags"] for row in rows_of(tmp_path)["episodes"]] == [["force"], [], []]


def test_a_length_is_unusual_among_the_episodes_of_its_own_task(tmp_path):
    with recording_in(tmp_path) as recording:
        for recording.task, lengths in (("quick", [0.6] * 5 + [1.5]), ("slow", [1.5] * 5 + [0.6])):
            for seconds in lengths:
                demonstrate(recording, 1, seconds)
    found = json.loads(b"".join(listing(Collection(tmp_path), "")))
    assert found["unusual"] == {"short": [12], "long": [6], "jerky": []}


def test_no_thumbnail_outlives_its_episode_or_its_collection(tmp_path, monkeypatch):
    monkeypatch.setenv("AIM_TELEOP_CACHE", str(cache := tmp_path / "cache"))
    for name in ("moved", "demos"):
        rows_of(demos := some_episodes(tmp_path / name, [1, 2], moves=0.6))
    assert len(list(cache.glob("episodes/*/*.jpg"))) == 4
    shutil.rmtree(tmp_path / "moved")
    assert episodes("drop", demos, 1) == episodes("purge", demos) == 0 and rows_of(demos)
    assert [each.name for each in cache.glob("episodes/*/*.jpg")] == ["2.jpg"]


def test_a_long_episodes_cached_frames_are_not_shown_for_another_with_its_number(tmp_path):
    for seconds in (15.5, 16.0):
        some_episodes(tmp_path, [1], moves=seconds)
        (row,) = rows_of(tmp_path)["episodes"]
        assert json.loads(playing.timeline(tmp_path, 1, row["key"]))["frames"] == 20 * seconds
        assert episodes("drop", tmp_path, 1) == episodes("purge", tmp_path) == 0
