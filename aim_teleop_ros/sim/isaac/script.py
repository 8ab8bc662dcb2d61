"""Run this with Isaac Sim's own Python: `python.sh script.py [--headless]`.

It carries out the plan.json beside it. It imports neither rclpy nor aim_teleop, which Isaac Sim 5's
Python 3.11 could not load.
"""

import importlib
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
_LONGEST_STEP = 0.1  # s; a longer step means that the user has dragged the timeline
_STOPPED_FOR = 0.5  # s to pause after Stop, so that no old command reaches the reset robot


def _enable(*extensions: str) -> None:
    import omni.kit.app

    manager = omni.kit.app.get_app().get_extension_manager()
    for extension in extensions:
        manager.set_extension_enabled_immediate(extension, True)


def _check_bridge(major: int, shaping: Any) -> None:
    """Raise PlanError if the ROS 2 bridge failed to load, which Isaac Sim itself only logs."""
    import omni.kit.app

    extension = "isaacsim.ros2.core" if major >= 6 else "isaacsim.ros2.bridge"
    libraries = Path(os.environ["ISAAC_PATH"], "exts", extension, "jazzy/lib")
    advice = (
        "before starting Isaac Sim, set ROS_DISTRO=jazzy and RMW_IMPLEMENTATION=rmw_fastrtps_cpp "
        f"(or rmw_cyclonedds_cpp, if the nodes use that), and put {libraries} on LD_LIBRARY_PATH"
    )
    if not omni.kit.app.get_app().get_extension_manager().is_extension_enabled(extension):
        raise shaping.PlanError(f"Isaac Sim's ROS 2 bridge did not load; {advice}")
    if (distro := os.environ.get("ROS_DISTRO")) != "jazzy":
        print(f"aim_teleop: the bridge runs ROS 2 {distro}, which may not hear Jazzy; {advice}")


def _import_robot(stage: Any, urdf: Path, major: int) -> None:
    _enable("isaacsim.asset.importer.urdf")
    if major >= 6:
        _enable("omni.scene.optimizer.core", "isaacsim.robot.schema")
        from isaacsim.asset.importer.urdf.impl import URDFImporter, URDFImporterConfig

        config = URDFImporterConfig(
            urdf_path=str(urdf), usd_path=tempfile.mkdtemp(), fix_base=True, merge_fixed_joints=True
        )
        robot = stage.DefinePrim("/Robot", "Xform")
        robot.GetReferences().AddReference(URDFImporter(config).import_urdf())
        robot.GetVariantSet("Physics").SetVariantSelection("physx")
    else:
        import omni.kit.commands

        _, config = omni.kit.commands.execute("URDFCreateImportConfig")
        config.fix_base = config.merge_fixed_joints = True
        config.import_inertia_tensor = config.parse_mimic = True
        omni.kit.commands.execute(
            "URDFParseAndImportFile", urdf_path=str(urdf), import_config=config
        )


def _set_up(app: Any, plan: dict[str, Any], shaping: Any) -> None:
    _enable("isaacsim.core.version", "isaacsim.ros2.bridge")
    app.update()
    import omni.graph.core as og
    import omni.usd
    import usdrt.Sdf
    from isaacsim.core.version import get_version

    major = int(get_version()[2] or 0)
    if major < 5:
        raise shaping.PlanError(f"this is Isaac Sim {get_version()[0]}; expected 5.0 or later")
    _check_bridge(major, shaping)
    context = omni.usd.get_context()
    if plan["usd"] and not context.open_stage(plan["usd"]):
        raise shaping.PlanError(f"cannot open {plan['usd']}; check usd:=")
    app.update()
    stage = context.get_stage()
    if not plan["usd"]:
        _import_robot(stage, HERE / plan["urdf"], major)
        shaping.build_scene(stage, plan)
    found = shaping.survey(stage, plan)
    if plan["usd"]:
        shaping.shift_joints(stage, plan)
    if lacking := [part for part in plan["parts"] if part not in found]:
        print(f"aim_teleop: no prim is named {', '.join(lacking)}, so those are not on tf")

    template = plan["graphs"][str(min(major, 6))]
    graph = shaping.resolve_graph(template, found, plan["parts"], usdrt.Sdf.Path)
    keys = og.Controller.Keys
    og.Controller.edit(
        {"graph_path": "/AimTeleopGraph", "evaluator_name": "execution"},
        {
            keys.CREATE_NODES: graph["nodes"],
            keys.CONNECT: graph["connections"],
            keys.SET_VALUES: graph["values"],
        },
    )
    if plan["serves_reset"]:
        _enable("isaacsim.ros2.sim_control")
    app.update()


def _run_in_real_time(app: Any, timeline: Any, goes_on: Callable[[], bool]) -> None:
    """Update the app at real-time speed. Unpaced, a fast GPU would run ahead of the clock."""
    due = time.monotonic()
    while goes_on():
        before, was_stopped = timeline.get_current_time(), timeline.is_stopped()
        app.update()
        if timeline.is_stopped() and not was_stopped:
            time.sleep(_STOPPED_FOR)
        step = min(max(0.0, timeline.get_current_time() - before), _LONGEST_STEP)
        now = time.monotonic()
        due = max(due + step, now)  # Time that was lost in a stall is not caught up.
        time.sleep(due - now)


def main() -> int:
    from isaacsim import SimulationApp

    parent, plan = os.getppid(), json.loads((HERE / "plan.json").read_text())
    app = SimulationApp({"headless": "--headless" in sys.argv})
    # Only now can pxr and Kit's modules be imported.
    import omni.timeline

    sys.path.insert(0, str(HERE))
    shaping = importlib.import_module("stage")
    try:
        _set_up(app, plan, shaping)
    except shaping.PlanError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # app.close() would end the process with 0.
    timeline = omni.timeline.get_timeline_interface()
    timeline.play()
    # python.sh passes no signal on.
    _run_in_real_time(app, timeline, lambda: app.is_running() and os.getppid() == parent)
    app.close()
    return 0


if __name__ == "__main__":
    sys.exit(main())
