"""The least that can carry telemetry from awscrt to rclpy: `bare_relay.py PORT MQTT_TOPIC ROS_TOPIC`."""

import json
import math
import signal
import sys

import rclpy
from awscrt import mqtt5
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState


def main(port, mqtt_topic, ros_topic):
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("bare_relay")
    publisher = node.create_publisher(JointState, ros_topic, 1)

    def relay(data):
        joints = json.loads(data.publish_packet.payload)["joints"]
        message = JointState(name=list(joints))
        message.position = [joint["position"] * math.pi / 2048 for joint in joints.values()]
        message.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(message)

    subscription = mqtt5.SubscribePacket([mqtt5.Subscription(mqtt_topic)])
    client = mqtt5.Client(
        mqtt5.ClientOptions(
            "127.0.0.1",
            int(port),
            on_publish_callback_fn=relay,
            on_lifecycle_event_connection_success_fn=lambda _: client.subscribe(subscription),
        )
    )
    client.start()
    signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
