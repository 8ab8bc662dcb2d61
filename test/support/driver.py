"""A robot's driver: the real controller manager and trajectory controllers, on mock hardware."""

import json
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import yaml
from controller_manager_msgs.srv import ConfigureController, LoadController, SwitchController
from sensor_msgs.msg import JointState

from support.processes import Process
from support.waiting import wait_for

HOST = Path(__file__).with_name("host_controller_manager.py")
BROADCASTER = "joint_state_broadcaster"


def with_mock_hardware(urdf, positions, jammed):
    """Return the URDF text with mock hardware for each joint of `positions`. One may be `jammed`."""
    robot = ET.fromstring(urdf)
    for name, position in positions.items():
        system = ET.SubElement(robot, "ros2_control", name=f"{name}_drive", type="system")
        hardware = ET.SubElement(system, "hardware")
        ET.SubElement(hardware, "plugin").text = "mock_components/GenericSystem"
        ET.SubElement(hardware, "param", name="disable_commands").text = str(name == jammed)
        joint = ET.SubElement(system, "joint", name=name)
        ET.SubElement(joint, "command_interface", name="position")
        state = ET.SubElement(joint, "state_interface", name="position")
        ET.SubElement(state, "param", name="initial_value").text = str(position)
    return ET.tostring(robot, encoding="unicode")


class Driver(Process):
    """`controllers` has each trajectory controller's parameters. They start loaded and inactive."""

    def __init__(self, probe, folder, urdf, positions, controllers, jammed=None):
        self._probe, self._names = probe, [BROADCASTER, *controllers]
        kind = {"type": "joint_trajectory_controller/JointTrajectoryController"}
        kind["params_file"] = str(folder / "controllers.yaml")
        manager = dict.fromkeys(controllers, kind) | {"update_rate": 100}
        manager[BROADCASTER] = {"type": f"{BROADCASTER}/JointStateBroadcaster"}
        interfaces = {"command_interfaces": ["position"], "state_interfaces": ["position"]}
        nodes = {name: interfaces | values for name, values in controllers.items()}
        nodes["controller_manager"] = manager
        file = {name: {"ros__parameters": values} for name, values in nodes.items()}
        # By way of JSON, as ROS cannot read the aliases that YAML has for repeated values.
        (folder / "controllers.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(file))))
        (folder / "driver.urdf").write_text(with_mock_hardware(urdf, positions, jammed))
        self.states = probe.collect(JointState, "/joint_states")
        super().__init__(sys.executable, HOST, folder / "driver.urdf", folder / "controllers.yaml")

    def load(self):
        for name in self._names:
            assert self._call(LoadController, "load_controller", name=name)
            assert self._call(ConfigureController, "configure_controller", name=name)
        assert self.switch([BROADCASTER])
        wait_for(lambda: self.states)

    def _call(self, kind, service, **fields):
        return self._probe.call(kind, f"/controller_manager/{service}", kind.Request(**fields)).ok

    def switch(self, activate=(), deactivate=()):
        """Return whether the manager made the switch."""
        names = {"activate_controllers": activate, "deactivate_controllers": deactivate}
        strictness = SwitchController.Request.STRICT
        return self._call(SwitchController, "switch_controller", strictness=strictness, **names)

    @property
    def positions(self):
        state = self.states[-1]
        return dict(zip(state.name, state.position, strict=True))
