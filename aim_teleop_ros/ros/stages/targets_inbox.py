"""The latest targets on a topic, for a stage whose source is in another process."""

import time

from msgspec.structs import replace
from rclpy.node import Node

from aim_teleop_ros.link.targets import Targets, superseding
from aim_teleop_ros.ros.middleware.claim import Claim
from aim_teleop_ros.ros.stages import stage_topics
from aim_teleop_ros.ros.stages.control_loop import ControlLoop


class TargetsInbox:
    """Keeps the latest targets. They are ignored while an earlier stack holds this stage's `claim`."""

    def __init__(
        self, node: Node, topic: str, loop: ControlLoop, claim: Claim, merge: bool
    ) -> None:
        self._claim = claim
        self._loop, self._merge = loop, merge
        self._latest: Targets | None = None
        self._unread, self._clock = False, node.get_clock()
        stage_topics.subscribe(node, topic, stage_topics.SentTargets, self._receive, 10)

    def _receive(self, message: stage_topics.SentTargets) -> None:
        queued = max(0.0, self._clock.now().nanoseconds * 1e-9 - message.sent)  # in DDS
        targets = replace(message.targets, received=time.monotonic() - message.age - queued)
        self._loop.post(lambda: self._keep(targets))

    def _keep(self, targets: Targets) -> None:
        old = self._latest
        if self._merge and old and self._unread:
            targets = superseding(old, targets)
        self._latest, self._unread = targets, True
        self._loop.trigger()

    def latest(self, now: float) -> Targets | None:
        if self._claim.earlier(now):
            self._latest = None
        if not self._claim.is_certain(now):
            return None
        self._unread = False
        return self._latest
