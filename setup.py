"""Builds the pip package, which carries the ROS package's files in aim_teleop_ros/share."""

import runpy
import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithShare(build_py):
    def run(self):
        super().run()
        share = Path(self.build_lib, "aim_teleop_ros", "share")
        shutil.rmtree(share, ignore_errors=True)
        runpy.run_path("aim_teleop_ros/resources.py")["copy_ros_files"](share)


def requirements(text):
    return [name for line in text.splitlines() if (name := line.partition("#")[0].strip())]


plain, _, more = Path("requirements.txt").read_text().partition("# For demonstrations")
learning, pages = ("#" + each for each in more.split("# For the web pages"))
setup(
    cmdclass={"build_py": BuildWithShare},
    install_requires=requirements(plain),
    extras_require={
        "learn": requirements(learning),
        "browse": requirements(learning + pages),
        "train": [*requirements(learning), "jax>=0.7.1", "optax>=0.2.6"],
        "cluster": [*requirements(learning), "distributed>=2024.8"],
    },
)
