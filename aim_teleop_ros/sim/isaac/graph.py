"""The OmniGraph that bridges Isaac Sim to ROS 2, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene.cameras import RATE, optical_frame

_UPDATES = 60  # in a simulated second
_BRIDGE, _CORE = "isaacsim.ros2.bridge.", "isaacsim.core.nodes."
_JOINT_STATE = (
    "jointNames",
    "jointPositions",
    "jointVelocities",
    "jointEfforts",
    "jointDofTypes",
    "stageMetersPerUnit",
)


def found(name: str) -> dict[str, str]:
    """A value that only the stage can give: "robot", a part's name, "translation" or "rotation"."""
    return {"found": name}


@dataclass
class Graph:
    """In the form of `og.Controller.edit`'s CREATE_NODES, CONNECT and SET_VALUES."""

    nodes: list[tuple[str, str]] = field(default_factory=list)
    connections: list[tuple[str, str]] = field(default_factory=list)
    values: list[tuple[str, Any]] = field(default_factory=list)

    def add(self, name: str, kind: str, wired: dict[str, str] | None = None, **values: Any) -> None:
        """`wired` maps an input to the "Node.output" that feeds it."""
        self.nodes.append((name, kind))
        for port, source in (wired or {}).items():
            self.connections.append((source.replace(".", ".outputs:"), f"{name}.inputs:{port}"))
        self.values += [(f"{name}.inputs:{port}", value) for port, value in values.items()]


_EACH_TICK = {"execIn": "Tick.tick", "context": "Context.context"}
_STAMPED = _EACH_TICK | {"timeStamp": "Time.simulationTime"}


def following_graph(topic: str) -> Graph:
    """Drives the articulation from the positions on `topic`, and publishes nothing: the twin's."""
    graph = Graph()
    graph.add("Tick", "omni.graph.action.OnPlaybackTick")
    graph.add("Context", _BRIDGE + "ROS2Context", useDomainIDEnvVar=True)
    # It takes one message a tick, oldest first, so any deeper queue would fill up and add lag.
    graph.add(
        "Command", _BRIDGE + "ROS2SubscribeJointState", _EACH_TICK, topicName=topic, queueSize=1
    )
    # Positions only: a velocity would be held for ever.
    wired = {
        "execIn": "Tick.tick",
        "jointNames": "Command.jointNames",
        "positionCommand": "Command.positionCommand",
    }
    graph.add("Drive", _CORE + "IsaacArticulationController", wired, targetPrim=found("robot"))
    return graph


def _add_camera(graph: Graph, camera: Camera, prefix: str) -> None:
    name, (width, height) = camera.name, camera.size
    render, wired = f"Render_{name}", {"execIn": "Tick.tick"}
    prim = found(f"camera:{name}")
    graph.add(
        render,
        _CORE + "IsaacCreateRenderProduct",
        wired,
        cameraPrim=prim,
        width=width,
        height=height,
    )
    wired = _EACH_TICK | {
        "execIn": f"{render}.execOut",
        "renderProductPath": f"{render}.renderProductPath",
    }
    shared = {
        "frameId": prefix + optical_frame(camera),
        "frameSkipCount": _UPDATES // RATE - 1,
        "resetSimulationTimeOnStop": True,  # as the joint states' is
    }
    topic = f"/{prefix}cameras/{name}"
    graph.add(
        f"Image_{name}",
        _BRIDGE + "ROS2CameraHelper",
        wired,
        topicName=f"{topic}/image_raw",
        type="rgb",
        **shared,
    )
    graph.add(
        f"Info_{name}",
        _BRIDGE + "ROS2CameraInfoHelper",
        wired,
        topicName=f"{topic}/camera_info",
        **shared,
    )


def teleop_graph(
    major: int, namespace: str, parts: Sequence[str], cameras: Sequence[Camera] = ()
) -> Graph:
    """Joint command in; joint states, clock, tf and pictures out. `major` is Isaac Sim's version."""
    prefix = f"{namespace}/" if namespace else ""
    graph = following_graph(f"/{prefix}joint_command")
    graph.add("Time", _CORE + "IsaacReadSimulationTime", resetOnStop=True)
    graph.add("Clock", _BRIDGE + "ROS2PublishClock", _STAMPED, topicName=f"/{prefix}clock")
    states, topic = _BRIDGE + "ROS2PublishJointState", f"/{prefix}joint_states"
    if major >= 6:
        reader = "isaacsim.sensors.physics.IsaacReadJointState"
        graph.add("Joints", reader, {"execIn": "Tick.tick"}, prim=found("robot"))
        # It publishes nothing unless all six are connected.
        wired = (
            _STAMPED
            | {"execIn": "Joints.execOut"}
            | {port: f"Joints.{port}" for port in _JOINT_STATE}
        )
        graph.add("States", states, wired, topicName=topic)
    else:
        graph.add("States", states, _STAMPED, topicName=topic, targetPrim=found("robot"))

    def publish_tf(
        name: str, parent: str, child: str, wired: dict[str, str], **values: Any
    ) -> None:
        frames = {"parentFrameId": prefix + parent, "childFrameId": prefix + child}
        graph.add(
            name,
            _BRIDGE + "ROS2PublishRawTransformTree",
            _STAMPED | wired,
            topicName="/tf",
            **frames,
            **values,
        )

    if parts:  # The robot need not stand at the stage's origin.
        publish_tf(
            "Origin",
            "world",
            "stage",
            {},
            translation=found("translation"),
            rotation=found("rotation"),
        )
    for part in parts:
        graph.add(f"Pose_{part}", _CORE + "IsaacReadWorldPose", prim=found(part))
        wired = {"translation": f"Pose_{part}.translation", "rotation": f"Pose_{part}.orientation"}
        publish_tf(f"Tf_{part}", "stage", part, wired)
    for camera in cameras:
        _add_camera(graph, camera, prefix)
    return graph
