import pytest

from aim_teleop_ros.runtime.toolchain import find_test_program


def program(package):
    """Its path. Without it the test skips, which CI counts as a failure."""
    return find_test_program(package) or pytest.skip(f"needs: sudo apt install {package}")
