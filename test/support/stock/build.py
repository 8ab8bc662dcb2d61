"""`./run exec python test/support/stock/build.py FOLDER` makes the stand-in, mostly of links.

FOLDER/usr is the system's Python. It has ROS 2's dependencies, and Ubuntu 24.04's old versions of
some other packages. FOLDER/jazzy is the provisioned ROS 2, with a `ros2` that runs under that Python
whatever environment is active. FOLDER/teleop-env is the environment that a colcon user makes.
"""

import importlib.metadata
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from ament_index_python.packages import get_package_prefix

from aim_teleop_ros.runtime import cache, packages
from aim_teleop_ros.runtime.messages import generator_environment

HERE = Path(__file__).parent
SITE_PACKAGES = "lib/python3.12/site-packages"
FROM_APT = """
argcomplete catkin_pkg docutils empy iniconfig lark numpy packaging pluggy psutil pygments pyparsing
pytest pyyaml setuptools typing_extensions
"""


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def link_packages(distributions, folder):
    """Make the installed `distributions` appear in the site folder `folder`."""
    for package in distributions:
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (folder / name).exists():
                link(folder / name, package.locate_file(name))


def installed_in(folder):
    """The distributions in a site folder by name."""
    found = importlib.metadata.distributions(path=[str(folder)])
    return {each.name.lower(): each for each in found}


def ubuntus_packages():
    def build(folder):
        packages.create(folder, sys._base_executable)
        packages.install(folder, "ubuntu", "Installing Ubuntu 24.04's versions of some packages")

    folder = cache.build_once(cache.entry("ubuntu-24.04", packages.lock("ubuntu")), build)
    return installed_in(folder / SITE_PACKAGES)


def make_python(usr):
    """Make a Python installation. An environment made from a venv would not see its packages."""
    (usr / "bin").mkdir(parents=True)
    shutil.copy(sys._base_executable, usr / "bin/python3.12")
    for name in ("python", "python3"):
        link(usr / "bin" / name, "python3.12")
    link(usr / "include/python3.12", sysconfig.get_path("include"))
    library = Path(sysconfig.get_path("stdlib"))
    for each in [*library.iterdir(), *library.parent.glob("libpython3*")]:
        if each.name != "site-packages":
            link(usr / "lib" / each.relative_to(library.parent), each)
    ask = [usr / "bin/python3", "-Ic", "import site; print(site.getsitepackages()[0])"]
    site = Path(subprocess.check_output(ask, text=True).strip())
    link_packages(ubuntus_packages().values(), site)
    link_packages(map(importlib.metadata.distribution, FROM_APT.split()), site)


def make_environment(environment, usr):
    """Make a colcon user's environment, ready for `pip install -r requirements.txt`.

    To save time, it already has each of our libraries that the system lacks. So pip is left to
    decide only which of Ubuntu's versions to replace.
    """
    options = ["--system-site-packages", "--without-pip"]
    subprocess.run([usr / "bin/python3", "-Im", "venv", *options, environment], check=True)
    ours, ubuntus = installed_in(sysconfig.get_path("purelib")), ubuntus_packages()
    locked = {line.partition("==")[0] for line in packages.lock("runtime").read_text().split()}
    lacking = [
        each
        for name, each in ours.items()
        if re.sub("[_.]", "-", name) in locked and name not in ubuntus
    ]
    link_packages(lacking, environment / SITE_PACKAGES)


def make_ros(jazzy, usr):
    real = Path(get_package_prefix("rclpy"))
    link(jazzy / "share", real / "share")
    for folder, source in (("lib", "lib"), (SITE_PACKAGES, "rclpy")):
        for each in (real / source).iterdir():
            link(jazzy / folder / each.name, each)
    write(
        jazzy / "bin/ros2",
        f"#!{usr}/bin/python3\nfrom ros2cli.cli import main\nraise SystemExit(main())\n",
    )
    shutil.copy(HERE / "verb.py", jazzy / SITE_PACKAGES / "stock_verb.py")
    plugin = jazzy / SITE_PACKAGES / "stock_verb-0.dist-info"
    write(plugin / "METADATA", "Name: stock_verb\nVersion: 0\n")
    write(plugin / "entry_points.txt", "[ros2cli.command]\nlaunch = stock_verb:Launch\n")

    program = jazzy / "lib/robot_state_publisher/robot_state_publisher"
    program.parent.mkdir()
    libraries = [f"-L{real}/lib", "-lrobot_state_publisher_node", "-lrclcpp", "-lrcutils"]
    subprocess.run(["c++", HERE / "state_publisher.cpp", "-o", program, *libraries], check=True)


def make_colcon(jazzy, usr):
    """The provisioned ROS 2 has no headers, so builds take those of the message generators."""
    tools = Path(generator_environment()[0]["CMAKE_PREFIX_PATH"])
    testing = "share/launch_testing_ament_cmake"
    link(jazzy / "cmake" / testing, jazzy / testing)
    # Compiling the generated files as one reads their headers only once.
    write(jazzy / "unity.cmake", "set(CMAKE_UNITY_BUILD ON)\nset(CMAKE_UNITY_BUILD_BATCH_SIZE 0)\n")
    write(
        jazzy / "bin/colcon",
        f"""#!/bin/sh
if [ "$1" = build ]; then
  export AMENT_PREFIX_PATH={tools} CMAKE_PREFIX_PATH={tools}:{jazzy}/cmake CMAKE_GENERATOR=Ninja
  export CMAKE_TOOLCHAIN_FILE={jazzy}/unity.cmake
  export PYTHONPATH={tools / SITE_PACKAGES}
  export VIRTUAL_ENV={usr}  # CMake then chooses the system's Python, as it may on a real machine.
  unset LD_LIBRARY_PATH
else
  export _ROS_WHEELS_BOOTSTRAP_COMPLETE=1  # or the generators' own libraries would come first
fi
export CMAKE_COMMAND={tools}/bin/cmake CTEST_COMMAND={tools}/bin/ctest
PATH=$PATH:{tools}/bin exec {tools}/bin/colcon "$@"
""",
    )


def main(folder):
    jazzy, usr = folder / "jazzy", folder / "usr"
    make_python(usr)
    make_environment(folder / "teleop-env", usr)
    make_ros(jazzy, usr)
    make_colcon(jazzy, usr)
    write(
        jazzy / "setup.bash",
        f"""unset FASTRTPS_DEFAULT_PROFILES_FILE CMAKE_PREFIX_PATH VIRTUAL_ENV
export PATH={jazzy}/bin:{usr}/bin:/usr/bin:/bin PYTHONPATH={jazzy / SITE_PACKAGES}
export AMENT_PREFIX_PATH={jazzy} LD_LIBRARY_PATH={jazzy}/lib ROS_DISTRO=jazzy
export AIM_TELEOP_CACHE={folder}/cache
""",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
