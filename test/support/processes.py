"""Commands and launch files, run as a user runs them."""

import contextlib
import os
import signal
import subprocess
import tempfile

import psutil

from support.waiting import wait_for


class Process:
    """A command in a process group of its own, which ends with the `with` block."""

    def __init__(self, *command, env=None, cwd=None):
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.popen = subprocess.Popen(
            [str(word) for word in command],
            env={**os.environ, "PYTHONUNBUFFERED": "1", **(env or {})},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            process_group=0,  # In a session of its own, Linux would ignore how nice it is.
        )

    @property
    def output(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    def wait_for_output(self, text, timeout=90.0):
        wait_for(
            lambda: self.popen.poll() is not None or text in self.output,
            timeout,
            lambda: f"{text!r} in:\n{self.output}",
        )
        assert text in self.output, self.output

    def wait(self, timeout=90.0):
        """The exit code."""
        return self.popen.wait(timeout)

    def children(self):
        return psutil.Process(self.popen.pid).children(recursive=True)

    def child(self, executable):
        """The psutil process of one of a launch's executables."""
        suffix = f"/{executable}"
        return next(p for p in self.children() if any(w.endswith(suffix) for w in p.cmdline()))

    def interrupt(self):
        """Ctrl-C."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGINT)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.interrupt()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(10)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()
        print(self.output if failure or "PYTEST_CURRENT_TEST" in os.environ else "", end="")


_SITECUSTOMIZE = """
import os, pathlib, sys, time

if any(word.endswith(("/aim_teleop/teleop", "/aim_teleop/arm_ik")) for word in sys.orig_argv):
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from aim_teleop_ros.control.converter import Converter

    folder, step = pathlib.Path(__file__).parent, Converter.step

    def slow_step(self, tick):
        result = step(self, tick)
        if (folder / "slow").exists():
            time.sleep(0.03)
        while (folder / "stall").exists():
            (folder / "stalled").touch()
            time.sleep(0.01)
        return result

    Converter.step = slow_step
"""


class TickDelay:
    """Holds up the ticks of a stack that is launched with `env`, which knows nothing of it."""

    def __init__(self, folder):
        self._folder = folder
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        self.env = {"PYTHONPATH": f"{folder}{os.pathsep}{os.environ['PYTHONPATH']}"}

    @contextlib.contextmanager
    def _flag(self, name):
        (self._folder / name).touch()
        try:
            yield
        finally:
            (self._folder / name).unlink()

    def slow(self):
        """Each tick takes 30 ms longer, inside a `with` block."""
        return self._flag("slow")

    @contextlib.contextmanager
    def stalled(self):
        """One tick lasts for the whole `with` block."""
        (self._folder / "stalled").unlink(missing_ok=True)
        with self._flag("stall"):
            wait_for((self._folder / "stalled").exists, what="a tick to stall")
            yield


def launch(file, env=None, **arguments):
    """`ros2 launch aim_teleop FILE name:=value ...`"""
    words = [f"{name}:={value}" for name, value in arguments.items()]
    return Process("ros2", "launch", "aim_teleop", file, *words, env=env)
