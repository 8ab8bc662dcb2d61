"""The `console` node: it serves the browser console, and drives over UDP like any other sender."""

import asyncio
from functools import partial

from aim_teleop_ros.browsing.site import EpisodePage
from aim_teleop_ros.console.cell import Cell
from aim_teleop_ros.console.controls import Controls
from aim_teleop_ros.console.report import Reporter
from aim_teleop_ros.console.server import Console, Site
from aim_teleop_ros.console.web import listen
from aim_teleop_ros.demo.assembly import scene_script
from aim_teleop_ros.episodes.collection import task_of
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import IK
from aim_teleop_ros.ros.pages.page_node import connect, start_node, watch
from aim_teleop_ros.ros.pages.remote_parameter import RemoteParameter
from aim_teleop_ros.senders import Sender
from aim_teleop_ros.senders.client import TeleopClient
from aim_teleop_ros.senders.policy.playing import Options, policy_script
from aim_teleop_ros.senders.scripting.context import ScriptContext, Steps
from aim_teleop_ros.senders.scripting.scripts import Script, names_policy, read_waypoints
from aim_teleop_ros.visuomotor.running import Policy


def _run_policy(
    policy: Policy, task: str, cell: Cell, options: Options, context: ScriptContext
) -> Steps:
    """Run the policy with the recorder's task, which may have been changed since the launch."""
    cell.policy = server = policy.connection()
    task = cell.episodes.task if cell.episodes else task
    return policy_script(lambda: server, task, cell.picture, options)(context)


def main() -> None:
    texts = dict.fromkeys(("script", "task", "episodes", "policy_features", "policy_wait"), "")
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
        if names_policy(path):
            options = Options.parsed(values["policy_features"], values["policy_wait"])
            options = options._replace(default_prompt=task_of(cell.scene))
            script = partial(_run_policy, Policy.named(path), values["task"], cell, options)
        elif path:
            script = read_waypoints(path, convention)
        client = TeleopClient(connect(values), script, quiet=True)
        set_task = RemoteParameter(node, "episodes", "task").set if values["episodes"] else None
        set_torso_mode = RemoteParameter(node, IK, "torso").set
        controls = Controls(Sender(client=client), set_torso_mode, convention, set_task)
    site = Site(routes=(EpisodePage(values["episodes"]).route,) if values["episodes"] else ())
    console = Console(cell, feed, Reporter(cell, client, convention), controls, site)
    node.get_logger().info(f"the console is at http://localhost:{values['console_port']}")
    asyncio.run(console.serve(listener))
