"""Compiling a kernel takes seconds, and even loading one outlasts a tick."""

import subprocess
import sys

from aim_teleop_ros.runtime.environment import COMPILE_KERNELS

LIST_KERNELS = """
import importlib
from aim_teleop_ros.resources import MODULE
for path in sorted(MODULE.rglob("*_kernel.py")):
    module = importlib.import_module(".".join(path.relative_to(MODULE.parent).with_suffix("").parts))
    for name, each in vars(module).items():
        if getattr(getattr(each, "stats", None), "cache_path", None):
            print(name, bool(each.signatures))
"""


def test_every_kernel_is_ready_before_the_first_tick():
    script = COMPILE_KERNELS + LIST_KERNELS
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    is_ready = dict(line.split() for line in output.splitlines())
    del is_ready["load_torques"]  # In a tick, only other kernels call it.
    assert {"advance", "weigh", "sweep"} <= is_ready.keys()
    assert [name for name in is_ready if is_ready[name] != "True"] == []
