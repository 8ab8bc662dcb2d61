"""The stage between IK and the limiter, which keeps every arm's contacts gentle."""

import math
from collections.abc import Mapping, Set

import numpy as np

from aim_teleop_ros.control.drives.arm_drive import ArmDrive
from aim_teleop_ros.control.drives.bounds import force_bound
from aim_teleop_ros.control.drives.contact import NOTICED, STALLED, Contact
from aim_teleop_ros.control.drives.correction import Correction
from aim_teleop_ros.control.drives.force_kernel import LEVER
from aim_teleop_ros.control.drives.known import KnownDrives
from aim_teleop_ros.control.drives.load_kernel import GRAVITY
from aim_teleop_ros.control.drives.nearby import FIRM_TOUCH, GENTLE_TOUCH, Nearby
from aim_teleop_ros.control.drives.part_tracker import Need, PartTracker
from aim_teleop_ros.control.drives.relief import LIGHT, RELIEF_SPEEDS, Relief
from aim_teleop_ros.control.ik.solver import Solver
from aim_teleop_ros.control.planning.surroundings import Surroundings
from aim_teleop_ros.control.state.holding import Holding
from aim_teleop_ros.geometry import vector
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.model import Outline

_UNSEEN_SPEED = 0.01  # m/s in a gentle mode, until every part has been looked up
_GENTLE_CATCH_UP = 0.015  # m/s once a contact has given way, as the next may be just beyond
_CATCH_UP_TIME = 0.5  # s in which that rises to the usual speed, in the other modes
_CAUGHT_UP = 0.03  # s of that speed, within which the tool is at its goal
_LOOK_AHEAD = 0.02  # s for which arms that are in free air need not be checked again


class ContactGuard:
    """Bounds each arm's force, takes it off on release, and slows an arm that nears a known part."""

    def __init__(
        self,
        robot: Robot,
        solver: Solver,
        drives: Mapping[str, ArmDrive],
        known: KnownDrives | None,
        surroundings: Surroundings,
        holding: Holding,
    ) -> None:
        self._robot, self._tracker = robot, PartTracker(surroundings)
        self.arms = {
            arm_id: ArmGuard(robot, solver, arm_id, drive, known, surroundings, holding)
            for arm_id, drive in drives.items()
        }
        self._free_for = 0.0  # s for which no arm needs guarding, unless `_asked` changes
        self._asked: tuple[Set[str], Mapping[str, bool]] = (set(), {})

    def hear_joints(self) -> None:
        """Note that new joint states have come, so that the next step checks every arm."""
        self._free_for = 0.0

    def configure(self, parameters: Parameters) -> None:
        self._free_for = 0.0
        firm, gentle = (force_bound(self._robot, parameters, Mode.FREE, p) for p in (False, True))
        for arm in self.arms.values():
            arm.parameters, arm.bounds = parameters, (firm, gentle)

    def pause(self) -> None:
        """Abandon any relief that is under way, because the loads are not known for now."""
        for arm in self.arms.values():
            arm.relief, arm.was_paused = None, True

    def step(self, moving: Set[str], gentle: Mapping[str, bool], dt: float) -> None:
        """Cut the next `dt` seconds' displacements of the `moving` arms, whose modes may be `gentle`.

        In free air, the work is left to the ticks that bring joint states, and so delays no packet.
        """
        self._free_for -= dt
        if self._free_for > 0.0 and (moving, gentle) == self._asked:
            return
        needs = [arm.begin(name in moving, gentle.get(name)) for name, arm in self.arms.items()]
        self._tracker.step(max(needs))
        has_unseen_parts = self._tracker.unseen > 0
        arms = zip(self.arms.values(), needs, strict=True)
        are_free = [arm.step(need, has_unseen_parts, dt) for arm, need in arms]
        self._free_for = _LOOK_AHEAD if all(are_free) and not has_unseen_parts else 0.0
        self._asked = moving, dict(gentle)


class ArmGuard:
    """The contact guard of one arm. Call `begin` and then `step` in each tick."""

    def __init__(
        self,
        robot: Robot,
        solver: Solver,
        arm_id: str,
        drive: ArmDrive,
        known: KnownDrives | None,
        surroundings: Surroundings,
        holding: Holding,
    ) -> None:
        self._solver, self._limiter, self._drive = solver, solver.limiter, drive
        self._id, self._tool, self._known = arm_id, robot.arms[arm_id].tool, known
        self._number, self._joints = list(robot.arms).index(arm_id), solver.limiter.joints[arm_id]
        self._record = solver.limiter.arms[self._number]
        self._contact = known.contacts[arm_id] if known and known.model.stiffness else None
        self._holding, self._around, self._nearby = holding, surroundings, None
        if surroundings.parts:
            model = known.model if known else None
            self._nearby = Nearby(robot, solver.limiter, arm_id, surroundings, model)
        self._least_need = Need(any(part.fixed for part in surroundings.parts))
        self.parameters = Parameters()
        self.bounds = (math.inf, math.inf)  # N in the other modes, and in the gentle ones
        self._bound: float | None = None  # from when the arm has a goal until it has been relieved
        self._joint_bound: float | None = None  # N along the joint of a held part, in a gentle mode
        self._has_goal = self._is_gentle = False
        self.relief: Relief | None = None
        self.was_paused = False  # since it last had a goal

    def forget(self) -> None:
        """Leave the arm alone until it next has a goal."""
        self.relief = self._bound = None
        self._drive.contact = ""

    def begin(self, has_goal: bool, is_gentle: bool | None) -> Need:
        """Return which parts must be up to date. `is_gentle` is None if nobody drives the arm."""
        self._has_goal, self._is_gentle, contact = has_goal, bool(is_gentle), self._contact
        bound = self.bounds[self._is_gentle]
        self._joint_bound = None
        part = self._holding.held_on_joint(self._id)
        if part and is_gentle and not self._limiter.is_linked:
            # A firm grip on a guided part makes loads of its own, which drive nothing.
            self._joint_bound, bound = bound + self._resistance(part), max(self.bounds)
        if self._limiter.is_linked:  # The hands share the bound, and relief would part them.
            self.relief, self._bound = None, bound / (2 - self._is_gentle) if has_goal else None
            self._drive.contact = self._drive.contact if has_goal else ""
        elif has_goal:
            self.relief, self._bound, self.was_paused = None, bound, False
        elif is_gentle is not None and contact and contact.load > bound:
            self._bound = bound  # An arm that waits for a path can still close its fingers.
        if self._bound is None:
            return Need.NONE
        noticed = NOTICED * self._bound if has_goal else LIGHT
        if contact and (contact.load > noticed or contact.is_loaded or contact.way is not None):
            return Need.ALL_PARTS
        if not has_goal:
            return Need.NONE
        return Need.ALL_PARTS if is_gentle or part else self._least_need

    def _resistance(self, part: Outline) -> float:
        """Return the newtons at the tool with which a held part's joint and weight resist being moved."""
        pose, tool = self._around.pose_of(part.name), self._limiter.kinematics.pose(self._tool)
        if pose is None or part.joint is None:
            return 0.0
        rise = part.joint.velocity_at(pose, pose.apply(part.centre))[2]
        lever = vector.norm(part.joint.velocity_at(pose, tool.p))
        length = lever if part.joint.slides else math.hypot(lever, LEVER)
        return (part.joint.resistance + GRAVITY * part.mass * abs(rise)) / length

    def step(self, need: Need, has_unseen_parts: bool, dt: float) -> bool:
        """Cut the arm's displacement, and return whether the arm is in free air."""
        if self._bound is None:
            return True
        nearby, is_free = self._nearby if need else None, self._has_goal and need != Need.ALL_PARTS
        if nearby and need == Need.ALL_PARTS:
            self._find_all(nearby)
        elif nearby and nearby.find_fixed(_LOOK_AHEAD):
            is_free = False
        if self._known and (contact := self._contact):
            felt = nearby if need == Need.ALL_PARTS else None
            contact.is_at_part = felt is not None and felt.touches
            contact.is_at_fixed_part = felt is not None and felt.touches_fixed
            if not self._has_goal:
                self._relieve(contact, self._known.corrections[self._id], dt)
            elif need == Need.ALL_PARTS:
                self._bound_force(contact, self._bound, felt, dt)
        if self._has_goal and need and not is_free:
            self._slow(nearby, has_unseen_parts, dt)
        return is_free

    def _find_all(self, nearby: Nearby) -> None:
        nearby.find_all(self._holding.held(self._id), self._drive.squeezes)
        if self._known and (part := nearby.held) and (part.fixed or part.mass):
            holders = sum(
                part.name in self._holding.held(arm_id) for arm_id in self._limiter.joints
            )
            self._known.corrections[self._id].assume(
                0.0 if part.fixed else part.mass / max(1, holders), self._known.height(self._id)
            )

    def _bound_force(
        self, contact: Contact, bound: float, nearby: Nearby | None, dt: float
    ) -> None:
        self._drive.contact = ""
        if self._joint_bound:
            self._bound_drive(contact, self._joint_bound, nearby, dt)
        if bound == math.inf:
            contact.let_go()
            return
        wanted = self._limiter.displacement[self._joints]
        turn = self._limiter.kinematics.pose(self._tool).wxyz
        link_force = nearby.link_force if nearby and contact.is_at_part else None
        cut = contact.limit(wanted, turn, bound, link_force, dt)
        if self._limiter.is_linked:
            contact.retreat = None
            if contact.restraint:
                self._solver.linked.restrain(self._number, *contact.restraint, dt)
        elif cut:
            self._solver.redirect(self._number, *cut)
            if (retreat := contact.retreat) is not None:
                # If the clearance undoes the retreat, sliding on would wedge the arm ever harder.
                undone = retreat @ (cut[0] - self._limiter.displacement[self._joints])
                if undone > 0.5 * retreat @ retreat:
                    self._solver.redirect(self._number, retreat)
        if contact.words:
            presser, part = nearby.pressed(contact.torques) if nearby else ("the tool", "")
            self._drive.contact = f"{presser} {contact.words.format(on=part and f' on {part}')}"

    def _bound_drive(
        self, contact: Contact, bound: float, nearby: Nearby | None, dt: float
    ) -> None:
        """Bound the force with which the arm drives the joint of the part that it holds."""
        step = contact.limit_along(self._limiter.displacement[self._joints], bound, dt)
        if step is not None:
            self._solver.redirect(self._number, step)
            if nearby and nearby.held and contact.fastest < STALLED:
                self._drive.contact = f"the tool presses on {nearby.held.name}, which does not move"

    def _relieve(self, contact: Contact, correction: Correction, dt: float) -> None:
        """Take the load off an arm that has lost its goal."""
        limiter, joints = self._limiter, self._joints
        if self.relief is None:
            self._drive.contact, self.relief = "", Relief(contact, correction, self.was_paused)
        wanted = self.relief.step(limiter.kinematics.q[joints], limiter.speeds[joints], dt)
        if self.relief.is_done:
            self.forget()
            contact.let_go()
        elif wanted is not None:
            self._solver.redirect(self._number, wanted)
            self._record["linear_speed"], self._record["angular_speed"] = RELIEF_SPEEDS
            # A finger that is bent back is a spring, which must slacken in step with the arm.
            covered = np.abs(limiter.speeds[joints]).max() * dt
            self._drive.ease_fingers(float(covered / (covered + np.abs(wanted).max() + 1e-12)))

    def _slow(self, nearby: Nearby | None, has_unseen_parts: bool, dt: float) -> None:
        """Limit the arm's speed toward a part. Motion that only lightens the load is not slowed."""
        contact, step = self._contact, self._limiter.displacement[self._joints]
        retreat = contact.retreat if contact else None
        if retreat is not None:
            step -= retreat
        rate = self._approach_rate(nearby, has_unseen_parts) if nearby else math.inf
        if contact and contact.way is not None:
            rate = min(rate, self._catch_up_rate(contact))
        if retreat is not None:
            self._solver.redirect(self._number, step * min(1.0, rate * dt) + retreat)
        elif rate < math.inf:
            self._record["top_rate"] = min(rate, self._record["top_rate"] or math.inf)

    def _approach_rate(self, nearby: Nearby, has_unseen_parts: bool) -> float:
        contact = self._contact
        has_touched = contact is not None and contact.way is not None
        touch = GENTLE_TOUCH if self._is_gentle or has_touched else FIRM_TOUCH
        rate = nearby.approach_rate(touch, only_fixed=not self._is_gentle)
        if self._is_gentle and has_unseen_parts:
            reach = np.abs(self._limiter.displacement * self._limiter.kinematics.bodies["lever"])
            rate = min(rate, _UNSEEN_SPEED / (reach[self._joints].sum() + 1e-12))
        return rate

    def _catch_up_rate(self, contact: Contact) -> float:
        """Limit the speed along the last contact, and forget that once the tool has caught up."""
        speed = _GENTLE_CATCH_UP
        if not self._is_gentle:
            ramp = min(1.0, max(0.0, contact.free_for / _CATCH_UP_TIME - 0.5))
            speed = max(speed, ramp * self.parameters.catch_up_linear_speed)
        onward = float(contact.way @ self._limiter.displacement[self._joints])
        if onward < speed * _CAUGHT_UP and not contact.is_loaded:
            contact.way = None
        return speed / onward if onward > 0.0 else math.inf
