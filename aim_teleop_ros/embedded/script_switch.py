"""Handing the robot to a simulator loop's own script, at a sender's request."""

import json

from aim_teleop_ros.link import Receiver, Targets
from aim_teleop_ros.link.engagement import Deadman
from aim_teleop_ros.link.recent import Recent
from aim_teleop_ros.link.terms import Interruption


class ScriptSwitch:
    """Treats each sender's `inputs.scripted` as a deadman, under the same rules as its clutch."""

    def __init__(self, receiver: Receiver) -> None:
        self._receiver, self._engagement = receiver, receiver.engagement
        self._switches = Recent(Deadman)
        self._starter = ""  # the sender that started the running script, if one did

    def update(self, targets: Targets | None, now: float, is_running: bool) -> bool:
        """Return whether the loop's script controls the robot in this step."""
        if not is_running:
            self._starter = ""
        if self._starter and not (owner := self._receiver.owner(now)):
            self._engagement.interrupt(Interruption.OUTAGE)
        if self._starter and not (
            owner == self._starter and self._engagement.allows(self._switches[owner])
        ):
            self._starter, is_running = "", False
        if not (targets and '"scripted"' in targets.inputs):
            return is_running
        inputs, switch = json.loads(targets.inputs), self._switches[targets.owner]
        is_on, was_on = inputs.get("scripted") is True, switch.is_held
        starts = self._engagement.update(switch, is_on, is_deliberate=was_on is False)
        # A sender that drives, or that runs a script of its own, has the arms itself.
        if (is_on and (inputs.get("own_script") is True or targets.clutch)) or (
            was_on and not is_on
        ):
            return False
        if starts:
            self._starter = targets.owner
        return is_running or starts
