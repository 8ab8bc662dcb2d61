"""The .msg and .srv files are frozen: `ros2 bag play` needs a stored bag's types unchanged."""

from pathlib import Path

import pytest
from ament_index_python.packages import get_package_share_directory

DEFINITIONS = {
    "msg/ArmStatus.msg": """
        string id
        string mode
        bool following
        string[] clamped
        string message
        geometry_msgs/Pose target
        geometry_msgs/Pose commanded
        geometry_msgs/Pose measured
        float64 position_error
        float64 orientation_error
        float64 grip
        uint32 seed_count
        string fixture
        float64 fixture_offset
    """,
    "msg/ArmTarget.msg": """
        string id
        string ee_frame
        geometry_msgs/Pose pose
        bool has_grip
        float64 grip
        string mode
        float64 too_far
        string fixture
        geometry_msgs/Pose fixture_pose
    """,
    "msg/EeTargets.msg": """
        std_msgs/Header header
        string sender
        string session_id
        uint64 seq
        bool has_t
        float64 t
        float64 age
        bool clutch
        bool precision
        bool reset
        bool estop
        bool clear_estop
        string anchor
        string inputs
        ArmTarget[] arms
        uint32 reset_count
        uint32 engage_count
        uint32 clutch_count
        uint32 estop_count
        uint32 clear_count
    """,
    "msg/TeleopStatus.msg": """
        std_msgs/Header header
        string state
        string message
        string owner
        bool precision
        uint32 reset_count
        float64 latency
        ArmStatus[] arms
    """,
    "msg/Tick.msg": """
        std_msgs/Header header
        uint64 number
        float64 time
        float64 time_scale
        float64 duration
        float64 budget
        bool has_targets
        EeTargets targets
        float64 targets_received
        bool filtered
        sensor_msgs/JointState measured
        geometry_msgs/TransformStamped[] frames
        bool estop
        bool clear_estop
        bool restart
        string parameters
        string state
        sensor_msgs/JointState command
    """,
    "srv/ResetScene.srv": """
        uint32 seed
        ---
        string message
    """,
}


def fields(text):
    return [words for line in text.splitlines() if (words := line.partition("#")[0].split())]


@pytest.mark.parametrize("file", DEFINITIONS)
def test_a_definition_differs_in_nothing_but_its_comments(file):
    installed = Path(get_package_share_directory("aim_teleop"), file)
    assert fields(installed.read_text()) == fields(DEFINITIONS[file])
