"""Run this with Isaac Sim's own Python: `python.sh script.py [--headless]`.

It carries out the plan.json beside it. It imports neither rclpy nor aim_teleop, which Isaac Sim 5's
Python 3.11 could not load.
"""

import importlib
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def _enable(*extensions: str) -> None:
    import omni.kit.app

    for extension in extensions:
        omni.kit.app.get_app().get_extension_manager().set_extension_enabled_immediate(
            extension, True
        )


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
        print(f"aim_teleop: no prim is named {', '.join(lacking)}, so insert cannot lock to those")

    graph = shaping.resolve_graph(
        plan["graphs"][str(min(major, 6))], found, plan["parts"], usdrt.Sdf.Path
    )
    keys = og.Controller.Keys
    og.Controller.edit(
        {"graph_path": "/AimTeleopGraph", "evaluator_name": "execution"},
        {
            keys.CREATE_NODES: graph["nodes"],
            keys.CONNECT: graph["connections"],
            keys.SET_VALUES: graph["values"],
        },
    )
    app.update()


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
    omni.timeline.get_timeline_interface().play()
    while app.is_running() and os.getppid() == parent:  # python.sh passes no signal on.
        app.update()
    app.close()
    return 0


if __name__ == "__main__":
    sys.exit(main())
