"""`aim_teleop_ros.testing`, under the real launch_testing."""

import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.testing import Stack
from support.manual import documented
from support.processes import Process

IN_VAIN = """
    def test_then_a_wait_in_vain_says_where_the_tool_is(self, stack):
        with self.assertRaisesRegex(AssertionError, r"arm R is at \\(0.684, -0.37"):
            stack.wait_for_pose((0.684, -0.378, 1.2), "R", timeout=2.0)
        with stack.sender() as sender:
            next(sender.cycles())
            self.assertEqual(sender.arms, ("L", "R"))
"""


def test_the_documented_test_passes(tmp_path):
    (file := tmp_path / "test_my_node.py").write_text(documented("ros.md", "python") + IN_VAIN)
    with Process("launch_test", file) as run:
        assert run.wait(150) == 0
        assert "Ran 2 tests" in run.output


def test_launch_test_is_on_the_path():
    with Process("launch_test", "--help") as run:
        assert run.wait() == 0
    assert "launch_test_file" in run.output


def test_a_misspelt_state_or_a_stack_that_never_started_is_explained():
    with pytest.raises(TeleopError, match="tracking"):
        Stack().wait_for_state("traking")
    with pytest.raises(AssertionError, match="no answer from"):
        Stack().wait_for_state("idle", 0.1)
