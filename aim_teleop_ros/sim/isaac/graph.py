"""Describes the OmniGraph that bridges Isaac Sim to ROS 2, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene.cameras import RATE, optical_frame

_UPDATES = 60  # in a simulated second
_BRIDGE, _CORE = "isaacsim.ros2.bridge.", "isaacsim.core.nodes."
_JOINT_ARRAYS = ("jointNames", "jointPositions", "jointVelocities", "jointEfforts", "jointDofTypes")


def found(name: str) -> dict[str, str]:
    """Return a placeholder that `stage.survey` fills in, such as "robot" or a part's name."""
    return {"found": name}


@dataclass
class Graph:
    """Holds the CREATE_NODES, CONNECT and SET_VALUES lists for `og.Controller.edit`."""

    nodes: list[tuple[str, str]] = field(default_factory=list)
    connections: list[tuple[str, str]] = field(default_factory=list)
    values: list[tuple[str, Any]] = field(default_factory=list)

    def add(self, name: str, kind: str, wired: dict[str, str] | None = None, **values: Any) -> None:
        """Add a node of type `kind`. `wired` maps each input to the "Node.output" that feeds it."""
        self.nodes.append((name, kind))
        for port, source in (wired or {}).items():
            self.connections.append((source.replace(".", ".outputs:"), f"{name}.inputs:{port}"))
        self.values += [(f"{name}.inputs:{port}", value) for port, value in values.items()]


_EACH_TICK = {"execIn": "Tick.tick", "context": "Context.context"}
_STAMPED = _EACH_TICK | {"timeStamp": "Time.simulationTime"}


def following_graph(topic: str) -> Graph:
    """Return a graph that drives the robot from the positions on `topic`, and publishes nothing."""
    graph = Graph()
    graph.add("Tick", "omni.graph.action.OnPlaybackTick")
    graph.add("Context", _BRIDGE + "ROS2Context", useDomainIDEnvVar=True)
    # The node reads one message per tick, oldest first, so a deeper queue would add lag.
    reader = _BRIDGE + "ROS2SubscribeJointState"
    graph.add("Command", reader, _EACH_TICK, topicName=topic, queueSize=1)
    # Only positions are connected, because a velocity command would never expire.
    wired = {"execIn": "Tick.tick"}
    wired |= {port: f"Command.{port}" for port in ("jointNames", "positionCommand")}
    graph.add("Drive", _CORE + "IsaacArticulationController", wired, targetPrim=found("robot"))
    return graph


def _add_camera(graph: Graph, camera: Camera, prefix: str) -> None:
    name, (width, height) = camera.name, camera.size
    render, prim = f"Render_{name}", found(f"camera:{name}")
    kind = _CORE + "IsaacCreateRenderProduct"
    graph.add(render, kind, {"execIn": "Tick.tick"}, cameraPrim=prim, width=width, height=height)
    wired = _EACH_TICK | {"execIn": f"{render}.execOut"}
    wired["renderProductPath"] = f"{render}.renderProductPath"
    shared = {
        "frameId": prefix + optical_frame(name),
        "frameSkipCount": _UPDATES // RATE - 1,
        "resetSimulationTimeOnStop": True,  # to match the joint states' stamps
    }
    topic = f"/{prefix}cameras/{name}"
    image = {"topicName": f"{topic}/image_raw", "type": "rgb", **shared}
    graph.add(f"Image_{name}", _BRIDGE + "ROS2CameraHelper", wired, **image)
    info = {"topicName": f"{topic}/camera_info", **shared}
    graph.add(f"Info_{name}", _BRIDGE + "ROS2CameraInfoHelper", wired, **info)


def teleop_graph(
    major: int, namespace: str, parts: Sequence[str], cameras: Sequence[Camera] = ()
) -> Graph:
    """Return a graph for Isaac Sim version `major` that takes commands and publishes the state."""
    prefix = f"{namespace}/" if namespace else ""
    graph = following_graph(f"/{prefix}joint_command")
    graph.add("Time", _CORE + "IsaacReadSimulationTime", resetOnStop=True)
    graph.add("Clock", _BRIDGE + "ROS2PublishClock", _STAMPED, topicName=f"/{prefix}clock")
    states, topic = _BRIDGE + "ROS2PublishJointState", f"/{prefix}joint_states"
    if major >= 6:
        reader = "isaacsim.sensors.physics.IsaacReadJointState"
        graph.add("Joints", reader, {"execIn": "Tick.tick"}, prim=found("robot"))
        # The publisher is silent unless all six of these inputs are connected.
        wired = _STAMPED | {"execIn": "Joints.execOut"}
        wired |= {port: f"Joints.{port}" for port in (*_JOINT_ARRAYS, "stageMetersPerUnit")}
        graph.add("States", states, wired, topicName=topic)
    else:
        graph.add("States", states, _STAMPED, topicName=topic, targetPrim=found("robot"))

    def publish_tf(name: str, parent: str, child: str, wired: dict[str, str], **more: Any) -> None:
        more |= {"parentFrameId": prefix + parent, "childFrameId": prefix + child}
        kind = _BRIDGE + "ROS2PublishRawTransformTree"
        graph.add(name, kind, _STAMPED | wired, topicName="/tf", **more)

    if parts:  # The robot need not stand at the stage's origin.
        pose = {name: found(name) for name in ("translation", "rotation")}
        publish_tf("Origin", "world", "stage", {}, **pose)
    for part in parts:
        graph.add(f"Pose_{part}", _CORE + "IsaacReadWorldPose", prim=found(part))
        wired = {"translation": f"Pose_{part}.translation", "rotation": f"Pose_{part}.orientation"}
        publish_tf(f"Tf_{part}", "stage", part, wired)
    for camera in cameras:
        _add_camera(graph, camera, prefix)
    return graph
