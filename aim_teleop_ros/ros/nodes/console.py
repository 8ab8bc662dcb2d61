"""The `console` node: it serves the browser console, and drives over UDP like any other sender."""

import asyncio

from aim_teleop_ros.console.controls import Controls
from aim_teleop_ros.console.report import Reporter
from aim_teleop_ros.console.server import Console, Site, listen
from aim_teleop_ros.demo.assembly import scene_script
from aim_teleop_ros.episodes.collection import task_of
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.ros.pages.page_node import connect, start_node, watch
from aim_teleop_ros.ros.pages.torso_mode import TorsoModeClient
from aim_teleop_ros.senders import Sender
from aim_teleop_ros.senders.client import TeleopClient
from aim_teleop_ros.senders.policy.playing import Options, policy_script
from aim_teleop_ros.senders.policy.server import is_url
from aim_teleop_ros.senders.scripting.scripts import Script, read_waypoints


def main() -> None:
    texts = dict.fromkeys(("script", "task", "policy_features", "policy_wait"), "")
    node, values = start_node("console", {"console_port": 8080, "angles": "ros", **texts})
    try:
        listener = listen(values["console_port"])
    except TeleopError as error:
        node.get_logger().warning(f"no console: {error}")
        return
    cell, feed = watch(node, values)
    path, convention = values["script"], values["angles"]
    client = controls = None
    if cell.robot:
        script: Script = scene_script
        if is_url(path):
            options = Options.parsed(values["policy_features"], values["policy_wait"])
            options = options._replace(default_prompt=task_of(cell.scene))
            script = policy_script(path, values["task"], cell.picture, options)
        elif path:
            script = read_waypoints(path, convention)
        client = TeleopClient(connect(values), script, quiet=True)
        controls = Controls(Sender(client=client), TorsoModeClient(node).set, convention)
    console = Console(cell, feed, Reporter(cell, client, convention), controls, Site())
    node.get_logger().info(f"the console is at http://localhost:{values['console_port']}")
    asyncio.run(console.serve(listener))
