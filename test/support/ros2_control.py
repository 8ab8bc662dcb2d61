"""Stand-ins for the controllers that the provisioned runtime lacks, and a manager that lists them.

They work at the wire, and are as strict as ros2_controllers 4.42. support/driver.py has the real ones.
"""

import math
import time

from control_msgs.action import GripperCommand, ParallelGripperCommand
from controller_manager_msgs.msg import (
    ControllerManagerActivity,
    ControllerState,
    NamedLifecycleState,
)
from controller_manager_msgs.srv import ListControllers
from lifecycle_msgs.msg import State
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.action import ActionServer, GoalResponse
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray

PERIOD = 0.01  # s
_JUMP = 1e-3  # of a first command from the measured joints


class Controller:
    """`refused` has a line for each message that the real one would refuse, or that would be a jolt."""

    type = "velocity_controllers/JointGroupVelocityController"

    def __init__(self, manager, name, joints, **parameters):
        self.manager, self.name, self.joints, self.state = manager, name, joints, "active"
        self.parameters = parameters | ({"joints": joints} if "joint" not in parameters else {})
        self.taken, self.refused = 0, []  # The count is since it was activated.
        manager.node.create_service(GetParameters, f"/{name}/get_parameters", self._tell)
        manager.node.create_service(ListParameters, f"/{name}/list_parameters", self._list)
        manager.controllers[name] = self

    def _list(self, _, response):
        response.result.names = list(self.parameters)
        return response

    def _tell(self, request, response):
        if self.parameters.keys() >= set(request.names):  # Or rclcpp answers with no values at all.
            values = (Parameter(name, value=self.parameters[name]) for name in request.names)
            response.values = [each.get_parameter_value() for each in values]
        return response

    def _takes(self, wanted, *problems, may_jump=False):
        if self.state != "active":
            return False
        measured = self.manager.positions
        if not (self.taken or may_jump or any(problems)):
            jumps = [joint for joint in wanted if abs(wanted[joint] - measured[joint]) > _JUMP]
            self.refused += [f"the first command is a jump of {joint}" for joint in jumps]
        self.refused += filter(None, problems)
        self.taken += not any(problems)
        return not any(problems)


class Forward(Controller):
    type = "forward_command_controller/ForwardCommandController"

    def __init__(self, manager, name, joints, interface_name="position"):
        super().__init__(manager, name, joints, interface_name=interface_name)
        manager.node.create_subscription(Float64MultiArray, f"/{name}/commands", self._hear, 10)

    def _hear(self, message):
        wanted = dict(zip(self.joints, message.data, strict=False))
        if self._takes(
            wanted,
            len(message.data) != len(self.joints) and "a wrong length",
            not all(map(math.isfinite, message.data)) and "not finite",
        ):
            self.manager.targets.update(wanted)


class Gripper(Controller):
    """Every goal is aborted, as those of a grasp are."""

    def __init__(self, manager, name, joint, package, max_effort):
        super().__init__(manager, name, [joint], joint=joint, max_effort=max_effort)
        self.type, self.goals = f"{package}/GripperActionController", []
        is_parallel = package == "parallel_gripper_action_controller"
        self._kind = kind = ParallelGripperCommand if is_parallel else GripperCommand
        self.server = ActionServer(
            manager.node, kind, f"/{name}/gripper_cmd", self._end, goal_callback=self._hear
        )

    def _hear(self, goal):
        values = [goal.command.position] if self._kind is GripperCommand else goal.command.position
        wanted = dict(zip(self.joints, values, strict=False))
        if not self._takes(wanted, len(values) != 1 and "not exactly one position", may_jump=True):
            return GoalResponse.REJECT
        self.goals.append(goal.command)
        self.manager.targets.update(wanted)
        return GoalResponse.ACCEPT

    def _end(self, handle):
        handle.abort()
        return self._kind.Result()


class SpeedSlider(Controller):
    """UR's broadcaster of the speed scaling."""

    type = "ur_controllers/SpeedScalingStateBroadcaster"

    def __init__(self, manager, name):
        super().__init__(manager, name, [])
        self.percent = 100.0
        publisher = manager.node.create_publisher(Float64, f"/{name}/speed_scaling", 10)
        manager.node.create_timer(0.05, lambda: publisher.publish(Float64(data=self.percent)))


class Manager:
    """Its hardware trails by 20 ms, and its joint states come in the reverse of the order given."""

    def __init__(self, node, positions):
        self.node, self.controllers, self._updated = node, {}, time.monotonic()
        self.positions, self.targets = dict(positions), dict(positions)
        self.speeds, self.floors = {}, {}  # by joint: a top speed, and where a part stops it
        self.cycles = 0
        self._states = node.create_publisher(JointState, "/joint_states", 10)
        self._activity = node.create_publisher(
            ControllerManagerActivity, "/controller_manager/activity", 10
        )
        node.create_service(ListControllers, "/controller_manager/list_controllers", self._list)
        node.create_timer(PERIOD, self._update)

    @property
    def refused(self):
        return [f"{name}: {why}" for name, c in self.controllers.items() for why in c.refused]

    def switch(self, name, state):
        self.controllers[name].state, self.controllers[name].taken = state, 0
        ids = {"active": State.PRIMARY_STATE_ACTIVE, "inactive": State.PRIMARY_STATE_INACTIVE}
        states = [
            NamedLifecycleState(name=each.name, state=State(id=ids[each.state], label=each.state))
            for each in self.controllers.values()
        ]
        self._activity.publish(ControllerManagerActivity(controllers=states))

    def _list(self, _, response):
        response.controller = [
            ControllerState(name=each.name, type=each.type, state=each.state)
            for each in list(self.controllers.values())
        ]
        return response

    def _update(self):
        now = time.monotonic()
        share, self._updated = 1 - math.exp((self._updated - now) / 0.02), now
        for joint, position in self.positions.items():
            reach = self.speeds.get(joint, math.inf) * PERIOD
            step = min(reach, max(-reach, share * (self.targets[joint] - position)))
            self.positions[joint] = max(self.floors.get(joint, -math.inf), position + step)
        state = JointState(name=[*self.positions][::-1], position=[*self.positions.values()][::-1])
        state.header.stamp = self.node.get_clock().now().to_msg()
        self._states.publish(state)
        self.cycles += 1
