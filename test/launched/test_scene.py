"""A typed scene in the launched stack, as rviz2, tf and a sender meet it."""

from pathlib import Path

import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from aim_teleop.msg import Task
from aim_teleop.srv import ResetScene
from support.outside import launch_stack
from support.processes import Process
from support.waiting import wait_for

SCENES = Path(__file__).parents[1] / "scene"
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def test_a_scene_is_on_every_topic_and_its_goal_is_met_by_a_script_and_undone_by_a_reset(
    probe, tmp_path
):
    carton = f"  - {{name: carton, mesh: {SCENES.parent}/cases/carton.glb, xyz: [0.8, -0.4, 0.96]}}"
    text = (SCENES / "shelf.yaml").read_text().replace("obstacles:", f"obstacles:\n{carton}")
    (scene := tmp_path / "my cell.yaml").write_text(text)
    arguments = {"scene": scene, "namespace": "cell", "seed": 2, "record": tmp_path / "bag"}
    with launch_stack(sim="mujoco", **arguments) as stack:
        stack.wait_for_output("idle: ")
        tasks = probe.collect(Task, "/cell/sim/task", LATCHED)
        (goal,) = wait_for(lambda: tasks)[-1].goals
        assert (goal.name, goal.met, tasks[-1].seed) == ("puck on shelf", False, 2)
        assert "70 mm below the top of shelf" in goal.message

        drawn = probe.collect(MarkerArray, "/cell/scene/markers", LATCHED)
        markers = {each.ns: each for each in wait_for(lambda: drawn)[0].markers}
        puck, shelf = markers["puck"], markers["shelf"]
        assert (puck.header.frame_id, puck.type, puck.frame_locked) == (
            "cell/puck",
            Marker.CYLINDER,
            True,
        )
        assert (puck.scale.x, puck.scale.z, shelf.pose.position.y) == pytest.approx(
            (0.04, 0.03, 0.36)
        )
        # rviz2 gets a glTF mesh as triangles, turned by a quarter turn about x so that y is up.
        carton = markers["carton"]
        assert (carton.type, len(carton.points)) == (Marker.TRIANGLE_LIST, 36)
        assert carton.pose.orientation.x == pytest.approx(0.5**0.5)
        static = probe.collect(TFMessage, "/tf_static", LATCHED)
        wait_for(
            lambda: any(t.child_frame_id == "cell/shelf" for m in static for t in m.transforms)
        )

        script = ("script", SCENES / "shelf_waypoints.yaml", "--port", stack.arguments["port"])
        with Process("aim-teleop", "send", *script) as sender:
            assert sender.wait() == 0
        assert (tasks[-1].goals[0].met, tasks[-1].goals[0].message) == (True, "puck is on shelf")
        probe.call(ResetScene, "/cell/sim/reset_scene", ResetScene.Request(seed=7))
        wait_for(
            lambda: (tasks[-1].seed, tasks[-1].resets, tasks[-1].goals[0].met) == (7, 1, False)
        )
    scene.unlink()  # The bag holds the obstacles.
    with Process(
        "aim-teleop", "replay", tmp_path / "bag", "--offline", "--tolerance", "1e-9"
    ) as replay:
        assert replay.wait() == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("parts: [{name: a, shpere: 0.1}]", "did you mean sphere"),
        (
            "obstacles: [{name: post, sphere: 0.2, xyz: [0.5, 0.3, 1.3]}]",
            "is inside post; move that",
        ),
    ],
)
def test_a_faulty_scene_ends_the_launch_with_its_cure(tmp_path, text, words):
    (tmp_path / "cell.yaml").write_text(text)
    with launch_stack(sim="mujoco", scene=tmp_path / "cell.yaml") as stack:
        assert stack.wait() != 0
    assert stack.output.count(words) == 1 and "Traceback" not in stack.output
