"""A demo against the launched stack, over real UDP and DDS."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence

from aim_teleop_ros.demo.assembly import Assembly
from aim_teleop_ros.demo.assembly.gearbox import SCENES, Gearbox, recognise
from aim_teleop_ros.demo.ground_truth import JointGroundTruth
from aim_teleop_ros.demo.tour import Tour
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.ports import lacks_key
from aim_teleop_ros.robot import Robot, load_robot
from aim_teleop_ros.ros.nodes.demo_watcher import DemoWatcher
from aim_teleop_ros.ros.process import die_with_parent
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.success import LONGEST_WAIT, Judge
from aim_teleop_ros.senders.connection import Connection, address_of
from aim_teleop_ros.senders.pacing import run_script
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps

RATE = 60.0  # Hz
_JUDGED_EVERY = 6  # cycles
_START_TIME = 120.0  # s for the stack to answer, which may include compiling the solver
_ROBOT_TIME = {"mujoco": 30.0, "none": 30.0, "isaac": 600.0}  # s more for the robot to appear


def _port(kind: int, preferred: int) -> str:
    """Return the port `preferred` if it is free, and otherwise any free port."""
    with socket.socket(socket.AF_INET, kind) as probe:
        # As the console does, or a page of the last run would make its port seem taken.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


@contextlib.contextmanager
def _launched(command: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    # In a group of its own, so that it is told to stop once, after the clutch is released.
    launch = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, process_group=0, preexec_fn=die_with_parent
    )
    try:
        yield launch
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(launch.pid, signal.SIGINT)
        launch.wait()


def run_demo(name: str, launch_command: Sequence[str], given: dict[str, str]) -> bool:
    """Run the demo `name`, with the launch arguments in `given`; the result is whether it succeeded."""
    ports = {"port": _port(socket.SOCK_DGRAM, 0), "console_port": _port(socket.SOCK_STREAM, 8080)}
    arguments = ports | {"state_port": given.get("port", ports["port"])} | given
    robot = load_robot(arguments.get("robot", "r1"))
    gearbox = _gearbox_in(arguments.get("scene", ""), robot) if name == "assembly" else None
    watcher = DemoWatcher(
        arguments.get("namespace", "").strip("/"), gearbox.names if gearbox else ()
    )
    time.sleep(0.5)  # for discovery
    if watcher.count_publishers("joint_command"):
        raise TeleopError(
            "something already publishes joint_command here; stop it, or add namespace:=demo"
        )
    if arguments.get("sim", "mujoco") == "mujoco" and watcher.count_subscribers("joint_command"):
        print("note: something else listens to joint_command, and will be sent the demo's commands")

    lines: list[str] = []
    command = [*launch_command, *(f"{key}:={value}" for key, value in arguments.items())]
    with _launched(command) as launch:
        try:
            with _connect(launch, arguments, watcher) as connection:
                context = ScriptContext(
                    connection, time.monotonic(), lambda text: print(text, flush=True)
                )
                steps = (
                    _assembly(context, robot, gearbox, watcher, lines)
                    if gearbox
                    else _tour(context, robot, watcher, lines)
                )
                run_script(_watching(launch, steps), context, connection, RATE)
            succeeded = True
        except ScriptFailure as failure:
            lines.append(f"FAILED: {failure}")
            succeeded = False
    print("", *lines, *(["passed"] if succeeded else []), sep="\n", flush=True)
    return succeeded


def _gearbox_in(scene: str, robot: Robot) -> Gearbox:
    names = load_scene(scene, robot).part_names
    gearbox = recognise(names)
    if gearbox is None or not {*gearbox.names} <= {*names} or len(robot.arms) < 2:
        scenes = ", ".join(sorted(SCENES.values()))
        raise TeleopError(
            f"the assembly demo needs a robot such as r1, and one of the scenes {scenes}"
        )
    return gearbox


def _connect(
    launch: subprocess.Popen[bytes], arguments: dict[str, str], watcher: DemoWatcher
) -> Connection:
    if not arguments["port"].isdigit():
        raise ScriptFailure(f"port:={arguments['port']} is not a port number")
    bind, key_file = arguments.get("bind", ""), arguments.get("key_file", "")
    host = address_of("" if lacks_key(bind, key_file) else bind)
    connection = Connection(host, int(arguments["port"]), key_file=key_file)
    deadline, answered = time.monotonic() + _START_TIME, False
    while connection.why_not_ready(now := time.monotonic()) or not watcher.positions():
        if launch.poll() is not None:
            raise ScriptFailure("the launch ended; see above")
        if now > deadline:
            raise ScriptFailure(connection.why_not_ready(now) or "no joint states arrive")
        connection.poll(now)
        if connection.answer.state and not answered:
            deadline, answered = now + _ROBOT_TIME.get(arguments.get("sim", "mujoco"), 30.0), True
        time.sleep(0.02)
    return connection


def _watching(launch: subprocess.Popen[bytes], steps: Steps) -> Steps:
    for fields in steps:
        if launch.poll() is not None:
            raise ScriptFailure("the launch ended; see above")
        yield fields


def _tour(context: ScriptContext, robot: Robot, watcher: DemoWatcher, lines: list[str]) -> Steps:
    tour = Tour(context, JointGroundTruth(robot, watcher.positions))
    yield from tour.steps()
    lines += tour.report(watcher.latencies())


def _assembly(
    context: ScriptContext, robot: Robot, gearbox: Gearbox, watcher: DemoWatcher, lines: list[str]
) -> Steps:
    began, assembly, judge = context.now, Assembly(context, gearbox), Judge(robot, gearbox.scene)

    def judged(steps: Steps) -> Steps:
        for cycle, fields in enumerate(steps):
            if cycle % _JUDGED_EVERY == 0:
                judge.observe(context.now, watcher.positions(), watcher.parts())
            yield fields

    try:
        yield from judged(assembly.assemble())
        yield from judged(context.until(lambda: not judge.is_settling, LONGEST_WAIT))
    finally:
        if judge.standings:
            lines += gearbox.report(watcher.parts(), judge.standings)
            lines.append(f"time taken: {context.now - began:.1f} s")
    if not judge.standings:
        raise ScriptFailure(f"the simulator does not publish {', '.join(gearbox.names)} on tf")
    if unmet := [each.verdict.words for each in judge.standings if not each.verdict.met]:
        raise ScriptFailure(unmet[0])
    if gearbox.is_whole:
        yield from assembly.crank()
        lines.append(f"cranked: the ring turns at {assembly.ratio:.4f} of the sun")
