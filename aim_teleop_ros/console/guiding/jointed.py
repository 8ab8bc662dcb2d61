"""The guide's steps for a part on a joint, such as a drawer."""

from aim_teleop_ros.console.guiding.agenda import Agenda
from aim_teleop_ros.console.guiding.gripper import GripperState
from aim_teleop_ros.console.guiding.moving import OPEN, in_mode
from aim_teleop_ros.console.guiding.steps import Step
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.scene.goals import JointAt


def take_hold(agenda: Agenda, index: int) -> Step:
    """Return the step for a goal whose part nobody holds. A scene does not say where its handles are."""
    name, summary = agenda.standings[index].part, agenda.scene.goals[index].summary
    return Step(f"Grip {name} by its handle, or push it, until it is {summary}")


def work_joint(agenda: Agenda, hand: GripperState) -> tuple[int | None, Step]:
    """Return the goal's index and the step, for a `hand` that holds a jointed part."""
    name, frames = hand.held, agenda.surfaces.frames
    index = next((each for each in agenda.due() if agenda.standings[each].part == name), None)
    if index is None:
        return next(iter(agenda.due()), None), OPEN.with_reason(f"to let go of {name}")
    goal = agenda.scene.goals[index]
    step = Step(f"Move {name} until it is {goal.summary}")
    if isinstance(goal.condition, JointAt):
        step = step._replace(by=goal.condition.way_of(hand.tool.p, frames[name], frames))
    return index, in_mode(hand, Mode.INSERT, f"which follows the joint of {name}") or step
