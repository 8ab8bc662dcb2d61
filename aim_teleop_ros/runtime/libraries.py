"""Makes our PyPI libraries importable under ROS 2's own Python, and explains missing ones."""

import contextlib
import json
import shlex
import shutil
import site
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from collections.abc import Callable, Iterator

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import MODULE, SHARE

_ASK = """
import json, site, sys
folders = [*site.getsitepackages(), site.getusersitepackages()]
print(json.dumps([sys.version_info[:2], [each for each in sys.path if each in folders]]))
"""


def borrow() -> None:
    """Add the libraries of the `python3` on PATH, which runs the nodes, to this process.

    A stock `ros2` runs under the system's Python, whatever environment is active.
    """
    python = shutil.which("python3") or "python3"
    try:
        answer = subprocess.run([python, "-c", _ASK], capture_output=True, check=True).stdout
        (major, minor), folders = json.loads(answer.splitlines()[-1])
    except (OSError, subprocess.CalledProcessError):
        raise TeleopError(f"{python} does not run; activate aim_teleop's environment") from None
    if (major, minor) != sys.version_info[:2]:
        raise TeleopError(
            f"{python} is Python {major}.{minor}, but the nodes need ROS 2's, which is "
            f"{sys.version_info.major}.{sys.version_info.minor}; activate an environment made "
            f"with `{sys.executable} -m venv --system-site-packages`"
        )
    # As in the nodes, these folders come after PYTHONPATH and before the system's older versions.
    own = [*site.getsitepackages(), site.getusersitepackages()]
    place = next((n for n, each in enumerate(sys.path) if each in own), len(sys.path))
    sys.path[place:place] = [each for each in folders if each not in sys.path]


@contextlib.contextmanager
def explained(advice: Callable[[str], str] | None = None) -> Iterator[None]:
    """Turn a failed import of a dependency into a TeleopError that says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if not error.name or error.name.startswith(MODULE.name):
            raise
        raise TeleopError((advice or _how_to_install)(error.name)) from None


def for_extra(extra: str) -> contextlib.AbstractContextManager[None]:
    """Explain a failed import of one of the optional libraries that pip's `extra` installs."""
    return explained(
        lambda name: f"this needs {name}; in aim_teleop's checkout, run `pip install '.[{extra}]'`"
    )


def _how_to_install(module: str) -> str:
    manifest = ElementTree.parse(SHARE / "package.xml").getroot()
    ros = {each.text: each for each in manifest if each.tag in ("name", "depend", "exec_depend")}
    if module == "rclpy.experimental":
        return (
            f"rclpy is too old; EventsExecutor needs {ros['rclpy'].get('version_gte')} or later, "
            "so run `sudo apt update && sudo apt upgrade`"
        )
    if {(package := module.partition(".")[0]), f"{package}_py"} & ros.keys():
        return (
            f"the ROS package {package} is not found; source the workspace's setup.bash, after "
            "`rosdep install --from-paths src --ignore-src` and `colcon build`"
        )
    requirements = shlex.quote(str(SHARE / "requirements.txt"))
    numpy = " 'numpy<2'" if sys.version_info < (3, 13) else ""  # as ROS 2's own packages need
    return (
        f"{shutil.which('python3')} lacks {module}; activate aim_teleop's Python environment, or "
        f"in a new one run `pip install -r {requirements}{numpy}`"
    )
