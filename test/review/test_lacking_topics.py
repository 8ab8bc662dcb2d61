"""A bag of our stack that lacks our own topics, as `ros2 bag record -a` makes without their types."""

from aim_teleop_ros.review.paths import review_paths
from support import bags

MARKERS = "visualization_msgs/msg/MarkerArray"


def notes_without(tmp_path, *lacking, shows_scene=True):
    records = [each for each in bags.session(2) if not each[1].endswith(lacking)]
    if shows_scene:
        records += bags.topic("/scene/markers", [0.0], lambda _: bags.message(MARKERS))
    return review_paths([bags.write_bag(tmp_path / "bag", records)]).notes


def test_a_bag_with_none_of_our_message_types_is_told_so_with_the_fix(tmp_path):
    (note,) = notes_without(tmp_path, "/targets", "/status", "/tick")
    assert "lacks /teleop/status, /teleop/targets and /teleop/tick" in note
    assert "./run ros2 bag record" in note


def test_a_bag_that_lacks_only_the_ticks_is_told_so(tmp_path):
    (note,) = notes_without(tmp_path, "/tick")
    assert "lacks /teleop/tick," in note


def test_another_systems_bag_lacks_nothing(tmp_path):
    assert notes_without(tmp_path, "/targets", "/status", "/tick", shows_scene=False) == []
