"""Multiplying, exporting and evaluating on a real Dask scheduler with two workers, on loopback."""

import contextlib
import logging
import operator
import signal
import socket
import sys
from types import SimpleNamespace

import pytest

from aim_teleop_ros.cli import main
from aim_teleop_ros.episodes.cluster import check_scheduler
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.workers import Files, share_out
from aim_teleop_ros.errors import TeleopError
from support.cluster import contents, dask_cluster
from support.isolation import free_port
from support.policies import creeping, policy_server
from support.processes import Process
from support.tasks import TASKS, demonstration
from support.waiting import wait_for


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    return demonstration(tmp_path_factory.mktemp("push") / "one", *TASKS["push"]).folder


@pytest.fixture(scope="module")
def cluster():
    with dask_cluster() as (address, scheduler, workers):
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=workers)


def run(*words):
    return main([str(word) for word in words])


def test_the_cluster_gives_what_a_local_run_gives(one, cluster, tmp_path, capsys):
    said = []
    for name, more in (("here", ()), ("there", ("--cluster", cluster.address))):
        (folder := tmp_path / name).mkdir()
        assert run("episodes", "multiply", one, "-n", 2, "-o", folder / "many", *more) == 0
        assert run("episodes", "export", folder / "many", "-o", folder / "dataset", *more) == 0
        capsys.readouterr()
        with policy_server(creeping(0, 0.0)) as url:
            assert (
                run("evaluate", url, "--seeds", 2, "--seconds", 1, "--scene", "drawer", *more) == 0
            )
        said.append(capsys.readouterr().out)
    here, there = contents(tmp_path / "here"), contents(tmp_path / "there")
    assert here == there and sum(name.endswith(".mp4") for name in here) == 6
    assert said[0] == said[1] and "0 of 2 succeeded" in said[0]


def test_a_scheduler_that_falls_silent_during_a_run_is_given_up(one, cluster, monkeypatch):
    monkeypatch.setattr("aim_teleop_ros.episodes.cluster._SILENCE", 1.0)

    def tasks():
        files = Files(Collection(one).cell)
        yield files, 0
        cluster.scheduler.popen.send_signal(signal.SIGSTOP)
        yield files, 1

    try:
        with pytest.raises(TeleopError, match="has stopped answering"):
            list(share_out(operator.is_, tasks(), cluster.address))
    finally:
        cluster.scheduler.popen.send_signal(signal.SIGCONT)


def test_a_killed_worker_loses_nothing_and_a_killed_scheduler_keeps_what_was_made(
    one, cluster, tmp_path
):
    many = tmp_path / "many"

    @contextlib.contextmanager
    def multiplying(count, made):
        words = "episodes", "multiply", one, "-n", count, "-o", many, "--cluster", cluster.address
        with Process("aim-teleop", *words) as process:
            wait_for((many / f"episode_{made:04d}").exists, 120, lambda: process.output)
            yield process

    with multiplying(8, made=1) as process:
        cluster.workers[0].popen.kill()
        assert process.wait(120) == 0 and "8 of 8 layouts succeeded" in process.output
    with multiplying(500, made=9) as process:
        cluster.scheduler.popen.kill()
        assert process.wait(120) == 2
        lines = [line for line in process.output.splitlines() if not line.startswith("multiplying")]
        assert len(lines) == 1 and "has stopped answering; start it" in lines[0], process.output
    kept = Collection(many)
    seeds = [kept.notes(each).seed for each in kept.episodes()]
    assert seeds == list(range(1, len(seeds) + 1)) and len(seeds) >= 9 and not kept.problems()


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{port}", "pigeon://127.0.0.1:1"])
def test_an_unreachable_scheduler_gets_one_line_and_nothing_is_written(one, tmp_path, address):
    address, many = address.format(port=free_port()), tmp_path / "many"
    words = "episodes", "multiply", one, "-n", 2, "-o", many, "--cluster", address
    with Process("aim-teleop", *words) as process:  # Dask may print more as Python exits.
        assert process.wait() == 2
    (line,) = process.output.splitlines()
    assert f"no Dask scheduler answers at {address}; start one" in line
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("port", ["silent", "no_port"])
def test_a_silent_port_or_a_mistyped_one_is_no_scheduler(port, monkeypatch):
    monkeypatch.setattr("aim_teleop_ros.episodes.cluster._PATIENCE", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1] if port == "silent" else port
        with pytest.raises(TeleopError, match=f"no Dask scheduler answers at 127.0.0.1:{port}"):
            check_scheduler(f"127.0.0.1:{port}")


def test_silencing_dask_leaves_the_callers_loggers_alone():
    logging.getLogger("callers.own")
    with pytest.raises(TeleopError):
        check_scheduler("pigeon://127.0.0.1:1")
    # Once `launch` is imported, a new logger in that place would swallow its children's records.
    assert isinstance(logging.root.manager.loggerDict["callers"], logging.PlaceHolder)


def test_without_dask_the_error_names_the_extra(one, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert run("episodes", "export", one, "-o", tmp_path / "out", "--cluster", "127.0.0.1:1") == 2
    assert "pip install '.[cluster]'" in capsys.readouterr().err and not any(tmp_path.iterdir())
