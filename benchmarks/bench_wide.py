"""Every verb, launch file and public call, on a small input and on one ten times larger.

`./run bench wide:review,twin` runs only the cases whose names hold one of those words. Times include
start-up, which is also shown alone: a verb's `--help`, or the import of a call's module. A floor is
the time that the larger input would take with nothing but the named peer.
"""

import ast
import contextlib
import functools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rosbags.highlevel import AnyReader

from aim_teleop_ros import twin
from aim_teleop_ros.cli import VERBS
from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.embedded import Teleop
from aim_teleop_ros.episodes.collection import Cell
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link import Receiver
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.testing import Stack
from benchmarks import wide_inputs as inputs
from support.isolation import free_port
from support.outside import launch_stack
from support.policies import creeping, policy_server
from support.processes import Process, launch

HEADING = f"  {'':<25}{'small input':<27}{'start-up':>9}{'small':>9}{'10x':>9}{'ratio':>7}  floor"
STEPS = 500  # calls of a function that runs in every tick


class Case(NamedTuple):
    name: str
    small: str  # describes the input of size 1; empty if there is no input to enlarge
    seconds: Callable[[int], float]  # for an input of that size
    floor: tuple[str, Callable[[int], float]] | None = None
    module: str = ""  # of a public call


class Row(str):
    holds = True  # This table is for finding gaps, so it sets no bounds.


def _timed(call, *arguments, repeats=1):
    began = time.perf_counter()
    for _ in range(repeats):
        call(*arguments)
    return time.perf_counter() - began


def _command(*words, codes=(0,)):
    began = time.perf_counter()
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=300)
    assert done.returncode in codes, done.stdout + done.stderr
    return time.perf_counter() - began


_verb = functools.partial(_command, "aim-teleop")


@functools.cache
def _start_up(name, module):
    if module:
        return _command(sys.executable, "-c", f"import aim_teleop_ros.{module}")
    if name.endswith(".py"):
        return _command("ros2", "launch", "aim_teleop", name, "--show-args")
    return _verb(name.split()[0], "--help")


def _until_ready(start):
    """Return the seconds until the stack that `start(port)` launches can be driven."""
    port, began = free_port(), time.perf_counter()
    with start(port):
        Stack(port=port).wait_for_state("idle")
        return time.perf_counter() - began


def _until_twin(start):
    began = time.perf_counter()
    with start() as process:
        process.wait_for_output("reading positions as")
        return time.perf_counter() - began


def _deserialise(bag):
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            reader.deserialize(data, connection.msgtype)


def _launch_cases(folder):
    def teleop(size, scene=inputs.scene):
        arguments = {"sim": "mujoco", "scene": scene(folder, size)}
        return _until_ready(lambda port: launch_stack(port=port, **arguments))

    def up(port):
        return Process("aim-teleop", "up", f"port:={port}", f"state_port:={port}", "console:=false")

    synthetic = functools.partial(launch, "twin.launch.py", source="synthetic", console="false")
    verb = functools.partial(Process, "aim-teleop", "twin", "source:=synthetic", "console:=false")
    yield Case("teleop.launch.py", "5 parts, 20 obstacles", teleop)
    yield Case(
        "teleop.launch.py", "a mesh of 2,000 triangles", lambda n: teleop(n, inputs.mesh_scene)
    )
    yield Case("up", "", lambda _: _until_ready(up))
    yield Case("twin.launch.py", "", lambda _: _until_twin(synthetic))
    yield Case("twin", "", lambda _: _until_twin(verb))
    yield Case("demo", "", lambda _: _verb("demo", "console:=false"))


def _running_stack_cases(folder):
    with contextlib.ExitStack() as running:

        @functools.cache
        def stack():
            running.enter_context(launch_stack(sim="mujoco", port=(port := free_port())))
            (ready := Stack(port=port)).wait_for_state("idle")
            return ready

        def first_cycle(ready):
            with ready.sender() as sender:
                next(sender.cycles())

        def linked(*words):
            return lambda _: _verb(*words, "--port", stack().port)

        yield Case("Stack.tool", "", lambda _: _timed(stack().tool), module="testing")
        yield Case("Sender", "", lambda _: _timed(first_cycle, stack()), module="senders")
        yield Case("tune", "", linked("tune", "-o", folder / "drives.yaml"))
        yield Case("estop", "", linked("estop"))
        yield Case("clear-estop", "", linked("clear-estop"))
        listening = ("its listening time", lambda _: 1.0)
        doctor = ("doctor", "sim", "--timeout", 1)
        yield Case("doctor sim", "", lambda _: stack() and _verb(*doctor), listening)


def _bag_cases(folder):
    @functools.cache
    def send(size):
        """Time a script, which also records the bag that the other cases read."""
        port, script = free_port(), inputs.waypoints(folder, size)
        with launch_stack(sim="mujoco", port=port, record=folder / f"bag_{size}"):
            Stack(port=port).wait_for_state("idle")
            return _verb("send", "script", script, "--port", port)

    def bag(size):
        send(size)
        return folder / f"bag_{size}"

    def on_bag(verb, *words, **options):
        return lambda size: _verb(verb, bag(size), *words, **options)

    def replay(size):
        port = free_port()
        words = (f"bag:={bag(size)}", f"port:={port}", f"state_port:={port}", "console:=false")
        launched = ("ros2", "launch", "aim_teleop", "replay.launch.py", *words, "rate:=4")
        return _command(*launched, "tolerance:=0.1")

    small, reading = "a bag of that script", ("rosbags", lambda n: _timed(_deserialise, bag(n)))
    yield Case("send script", "2 s of waypoints", send, ("the motion", lambda size: 2.0 * size))
    yield Case("replay.launch.py", f"{small}, at 4x", replay, ("the motion", lambda size: size / 2))
    yield Case("replay --offline", small, on_bag("replay", "--offline"), reading)
    yield Case("review BAG", small, on_bag("review", codes=(0, 1)), reading)
    if "upgrade" in VERBS:
        yield Case(
            "upgrade", small, lambda n: _verb("upgrade", bag(n), "-o", folder / f"new_{n}"), reading
        )


def _episode_cases(folder):
    one = functools.cache(lambda: demonstrate(Cell("r1", "one_gear"), folder / "one").folder)

    @functools.cache
    def multiply(size):
        return _verb("episodes", "multiply", one(), "-n", size, "-o", folder / f"many_{size}")

    def on_episodes(action, *words, writes=False):
        def seconds(size):
            multiply(size)
            out = ("-o", Path(tempfile.mkdtemp(dir=folder), "out")) if writes else ()
            return _verb("episodes", action, folder / f"many_{size}", *words, *out)

        return seconds

    def evaluate(size):
        with policy_server(creeping(0, 0.001)) as address:
            words = ("--scene", "one_gear", "--seeds", size, "--seconds", 1)
            return _verb("evaluate", address, *words, codes=(0, 1))

    yield Case("episodes multiply", "1 episode", multiply)
    yield Case("episodes list", "1 episode", on_episodes("list"))
    yield Case("episodes tag", "1 episode", on_episodes("tag", "all", "checked"))
    yield Case("episodes trim", "1 episode", on_episodes("trim", "all", "--idle"))
    yield Case("episodes upgrade", "1 episode", on_episodes("upgrade"))
    export = on_episodes("export", "--no-images", writes=True)
    yield Case("episodes export", "1 episode, no images", export)
    yield Case("evaluate", "1 trial of 1 s", evaluate)


def _file_cases(folder):
    def profile(size):
        return _verb("profile", inputs.urdf(folder, size), "-o", folder / f"arm_{size}.yaml")

    source = functools.partial(inputs.source, folder)
    parsing = ("ast.parse", lambda size: _timed(ast.parse, source(size).read_text()))
    yield Case("keygen", "", lambda _: _verb("keygen", folder / "key"))
    yield Case("doctor twin", "", lambda _: _verb("doctor", "twin", "--source", "synthetic"))
    yield Case("profile", "12,000 triangles", profile)
    yield Case("review SOURCE", "250 lines", lambda size: _verb("review", source(size)), parsing)


def _control_cases(folder):
    robot = load_robot("r1")
    x, y, z = (home := robot.home_pose("L")).p

    def packet(seq):
        arm = {"id": "L", "p": [x, y, z + seq % 50 / 1000], "q": home.wxyz}
        fields = {"v": 1, "type": "ee_targets", "seq": seq, "clutch": 1, "frame": "world"}
        return json.dumps(fields | {"arms": [arm]}).encode()

    def converter(size):
        return Converter(Parameters().changed({"scene": str(inputs.scene(folder, size))}))

    def handle(size):
        receiver, packets = Receiver(Converter().view), map(packet, range(STEPS * size))
        calls = [(each, ("127.0.0.1", 1), seq / 100) for seq, each in enumerate(packets)]
        return _timed(lambda: [receiver.handle(*each) for each in calls])

    def convert(size):
        made, joints, seconds = converter(size), dict(robot.home), 0.0
        receiver = Receiver(made.view)
        for seq in range(STEPS):
            receiver.handle(packet(seq), ("127.0.0.1", 1), now := seq / 100)
            began = time.perf_counter()
            made.update_joints(joints)
            joints |= made.by_joint(made.convert_targets(receiver.latest(now), now))
            seconds += time.perf_counter() - began
        return seconds

    def step(size):
        names, positions, port = list(robot.home), list(robot.home.values()), free_port()
        parts = {f"part_{i}": (0.6, i / 100, 0.91, 1, 0, 0, 0) for i in range(5 * size)}
        scene = str(inputs.scene(folder, size))
        with Teleop(names, scene=scene, port=port, state_port=port) as teleop:
            return _timed(lambda: [teleop.step(positions, n / 100, parts) for n in range(STEPS)])

    Converter()  # The first one loads the compiled solver, which is part of start-up.
    scene, module = "5 parts, 20 obstacles", "control.converter"
    loads = ("json.loads", lambda size: _timed(json.loads, packet(0), repeats=STEPS * size))
    yield Case("Receiver.handle", f"{STEPS} packets", handle, loads, "link")
    yield Case("Converter", scene, lambda size: _timed(converter, size), module=module)
    yield Case(f"convert_targets x {STEPS}", scene, convert, module=module)
    yield Case(f"Teleop.step x {STEPS}", scene, step, module="embedded")


def _small_call_cases(_):
    def first_state():
        with twin.Subscriber(twin.Settings(source="synthetic")) as subscriber:
            assert subscriber.buffer.get_next(5.0)

    def repeated(name, module, count, *call):
        return Case(
            name, f"{count} calls", lambda n: _timed(*call, repeats=count * n), None, module
        )

    yield repeated("Parameters.changed", "parameters", 100, Parameters().changed, {"timeout": 1})
    yield repeated("Pose @ Pose", "geometry", 10_000, Pose().__matmul__, Pose())
    yield repeated("LatestBuffer.update", "twin", 10_000, twin.LatestBuffer().update, 0)
    yield repeated("ticks_to_radians", "twin", 10_000, twin.ticks_to_radians, 2048)
    yield repeated("load_config", "twin", 10, twin.load_config)
    yield repeated("load_calibration", "twin", 10, twin.load_calibration)
    yield repeated("twin_urdf", "twin", 10, twin.twin_urdf, twin.load_calibration())
    yield Case("Subscriber", "", lambda _: _timed(first_state), module="twin")


_GROUPS = (
    _launch_cases,
    _running_stack_cases,
    _bag_cases,
    _episode_cases,
    _file_cases,
    _control_cases,
    _small_call_cases,
)


def _row(case):
    small = last = case.seconds(1)
    growth = " " * 16
    if case.small:
        last = case.seconds(10)
        growth = f"{last:>7.3f} s{last / small:>6.1f}x"
    floor = ""
    if case.floor:
        least = case.floor[1](10)
        floor = f"{last / least:.1f}x {case.floor[0]} ({least:.3f} s)"
    times = f"{_start_up(case.name, case.module):>7.2f} s{small:>7.3f} s{growth}"
    return Row(f"  {case.name:<25}{case.small:<27}{times}  {floor}".rstrip())


def run(*words):
    yield Row(HEADING)
    with tempfile.TemporaryDirectory() as folder:
        for group in _GROUPS:
            for case in group(Path(folder)):
                if not words or any(word.lower() in case.name.lower() for word in words):
                    yield _row(case)
