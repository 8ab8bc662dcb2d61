"""Running one script for each arm at the same time."""

from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.senders.scripting.context import ScriptContext, Steps


def together(context: ScriptContext, *scripts: Steps) -> Steps:
    """Run `scripts` side by side until all have ended. No two of them may move the same arm.

    A failure of one ends them all. Precision applies to both arms while either script asks for it.
    """
    running = list(scripts)
    while True:
        packets: list[Message] = []
        for script in running.copy():
            try:
                packets += filter(None, [next(script)])
            except StopIteration:
                running.remove(script)
        if not running:
            return
        precision = max((each.get("precision", 0) for each in packets), default=0)
        yield context.packet(precision=precision) if packets else None
