"""Builds the pip package, which carries the ROS package's files in aim_teleop_ros/share."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROS_FILES = ("package.xml", "CMakeLists.txt", "config.json")
ROS_FOLDERS = ("config", "launch", "msg", "scripts", "srv")


class BuildWithShare(build_py):
    def run(self):
        super().run()
        share = Path(self.build_lib, "aim_teleop_ros", "share")
        shutil.rmtree(share, ignore_errors=True)
        for folder in ROS_FOLDERS:
            shutil.copytree(folder, share / folder, ignore=shutil.ignore_patterns("__pycache__"))
        for file in ROS_FILES:
            shutil.copy(file, share)


setup(cmdclass={"build_py": BuildWithShare})
