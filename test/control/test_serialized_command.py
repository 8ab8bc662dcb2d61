from builtin_interfaces.msg import Time
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from aim_teleop_ros.ros.backends.serialized_command import SerializedCommand

NAMES = st.text("abc_1é", min_size=1, max_size=20)
BAG_TYPES = get_typestore(Stores.ROS2_JAZZY)


@given(
    st.dictionaries(NAMES, st.floats(-10, 10), min_size=1, max_size=20),
    st.integers(0, 2**31 - 1),
    st.integers(0, 10**9 - 1),
)
def test_ros_and_a_bag_reader_read_back_the_names_the_stamp_and_the_positions(joints, sec, nanosec):
    names, positions = list(joints), list(joints.values())
    command = SerializedCommand(names)
    command.encode(1, 2, [3.0] * len(names))
    data = command.encode(sec, nanosec, positions)
    assert deserialize_message(data, JointState) == JointState(
        header=Header(stamp=Time(sec=sec, nanosec=nanosec)), name=names, position=positions
    )
    from_a_bag = BAG_TYPES.deserialize_cdr(data, "sensor_msgs/msg/JointState")
    assert (from_a_bag.name, list(from_a_bag.position)) == (names, positions)
