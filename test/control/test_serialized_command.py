from builtin_interfaces.msg import Time
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from aim_teleop_ros.ros.common.serialized_command import SerializedCommand

NAMES = st.text("abc_1é", min_size=1, max_size=20)


@given(
    st.dictionaries(NAMES, st.floats(-10, 10), min_size=1, max_size=20),
    st.integers(0, 2**31 - 1),
    st.integers(0, 10**9 - 1),
)
def test_ros_reads_back_the_names_the_stamp_and_the_positions(joints, sec, nanosec):
    names, positions = list(joints), list(joints.values())
    command = SerializedCommand(names)
    command.encode(1, 2, [3.0] * len(names))
    assert deserialize_message(command.encode(sec, nanosec, positions), JointState) == JointState(
        header=Header(stamp=Time(sec=sec, nanosec=nanosec)), name=names, position=positions
    )
