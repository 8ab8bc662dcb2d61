"""Serve a model that `train` made, with openpi's websocket protocol. It needs neither ROS nor JAX.

If AIM_TELEOP_POLICY_KEY is set, a client must send that key.
"""

import argparse
import os

from aim_teleop_ros.runtime import libraries

EXAMPLES = """\
  aim-teleop serve model
  aim-teleop serve model --bind 0.0.0.0 --port 8001    for other machines too"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="the model's folder")
    add("--bind", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--port", type=int, default=8000, help="0 takes any free port (default: %(default)s)")


def run(args: argparse.Namespace) -> int:
    with libraries.for_extra("learn"):
        from aim_teleop_ros.visuomotor.model import load_model
        from aim_teleop_ros.visuomotor.serving import listening

    key = os.environ.get("AIM_TELEOP_POLICY_KEY", "")
    with listening(load_model(args.model), args.bind, args.port, key) as server:
        print(f"serving at ws://{args.bind}:{server.socket.getsockname()[1]}", flush=True)
        server.serve_forever()
    return 0
