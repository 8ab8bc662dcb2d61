"""A controller manager and its controllers, at the wire, with the strictness of ros2_controllers 4.42."""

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
from rcl_interfaces.srv import GetParameters
from rclpy.action import ActionServer, GoalResponse
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

PERIOD = 0.01  # s
_JUMP = 1e-3  # of a first command from the measured joints


def _seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


class Controller:
    """`refused` has a line for each message that the real one would refuse, or that would be a jolt."""

    type = "velocity_controllers/JointGroupVelocityController"

    def __init__(self, manager, name, joints, **parameters):
        self.manager, self.name, self.joints, self.state = manager, name, joints, "active"
        self.parameters = parameters | ({"joints": joints} if "joint" not in parameters else {})
        self.taken, self.refused = 0, []  # The count is since it was activated.
        manager.node.create_service(GetParameters, f"/{name}/get_parameters", self._tell)
        manager.controllers[name] = self

    def _tell(self, request, response):
        if self.parameters.keys() >= set(request.names):  # Or rclcpp answers with no values at all.
            values = (Parameter(name, value=self.parameters[name]) for name in request.names)
            response.values = [each.get_parameter_value() for each in values]
        return response

    def _takes(self, wanted, *problems):
        if self.state != "active":
            return False
        measured = self.manager.positions
        if not (self.taken or any(problems)):
            jumps = [joint for joint in wanted if abs(wanted[joint] - measured[joint]) > _JUMP]
            self.refused += [f"the first command is a jump of {joint}" for joint in jumps]
        self.refused += filter(None, problems)
        self.taken += not any(problems)
        return not any(problems)

    def update(self, now):
        pass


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


class Trajectory(Controller):
    type = "joint_trajectory_controller/JointTrajectoryController"

    def __init__(self, manager, name, joints, from_desired=False):
        super().__init__(manager, name, joints, interpolate_from_desired_state=from_desired)
        self._from_desired, self._segment = from_desired, None
        manager.node.create_subscription(
            JointTrajectory, f"/{name}/joint_trajectory", self._hear, 10
        )

    def _hear(self, message):
        names, points = message.joint_names, message.points
        times, stamp = [_seconds(each.time_from_start) for each in points], message.header.stamp
        lengths = {len(a) for p in points for a in (p.positions, p.velocities, p.accelerations)}
        wanted = dict(zip(names, points[-1].positions, strict=False)) if points else {}
        if self._takes(
            wanted,
            sorted(names) != sorted(self.joints) and f"other joints: {names}",
            not wanted and "no points",
            times != sorted(set(times)) and "time_from_start does not rise",
            not lengths <= {0, len(names)} and "an array has a wrong length",
            points and 0 < _seconds(stamp) < time.time() - times[-1] and "it ends in the past",
            points and any(points[-1].velocities) and "it ends with a velocity",
            any(each.effort for each in points) and "it has efforts",
        ):
            start = dict(self.manager.targets if self._from_desired else self.manager.positions)
            self._segment = start, wanted, time.monotonic(), times[-1]

    def update(self, now):
        if self._segment and self.taken:
            start, end, began, lasts = self._segment
            share = min(1.0, (now - began) / lasts)
            self.manager.targets.update({j: start[j] + share * (end[j] - start[j]) for j in end})


class Gripper(Controller):
    """Every goal is aborted, as those of a grasp are."""

    def __init__(self, manager, name, joint, is_parallel):
        super().__init__(manager, name, [joint], joint=joint)
        package = "parallel_gripper_action_controller" if is_parallel else "position_controllers"
        self.type = f"{package}/GripperActionController"
        self._kind = kind = ParallelGripperCommand if is_parallel else GripperCommand
        self.server = ActionServer(
            manager.node, kind, f"/{name}/gripper_cmd", self._end, goal_callback=self._hear
        )

    def _hear(self, goal):
        values = [goal.command.position] if self._kind is GripperCommand else goal.command.position
        wanted = dict(zip(self.joints, values, strict=False))
        if not self._takes(wanted, len(values) != 1 and "not exactly one position"):
            return GoalResponse.REJECT
        self.manager.targets.update(wanted)
        return GoalResponse.ACCEPT

    def _end(self, handle):
        handle.abort()
        return self._kind.Result()


class Manager:
    """Its hardware trails by 20 ms, and its joint states come in the reverse of the order given."""

    def __init__(self, node, positions):
        self.node, self.controllers, self._updated = node, {}, time.monotonic()
        self.positions, self.targets = dict(positions), dict(positions)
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
        for each in list(self.controllers.values()):
            each.update(now)
        self.positions = {j: q + share * (self.targets[j] - q) for j, q in self.positions.items()}
        state = JointState(name=[*self.positions][::-1], position=[*self.positions.values()][::-1])
        state.header.stamp = self.node.get_clock().now().to_msg()
        self._states.publish(state)
