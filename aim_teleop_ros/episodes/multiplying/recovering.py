"""Lets a policy try a layout, and where it fails, finishes the task from the states that it reached."""

from collections.abc import Sequence
from typing import NamedTuple

from aim_teleop_ros.episodes import evaluation, simulated
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.evaluation import Conditions
from aim_teleop_ros.episodes.multiplying.attempts import Attempt, attempt
from aim_teleop_ros.episodes.multiplying.playback import Choices, Playback
from aim_teleop_ros.episodes.multiplying.segments import Segment
from aim_teleop_ros.episodes.multiplying.varying import varied_world
from aim_teleop_ros.link.terms import Driver
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.visuomotor.running import Policy

_DELAYS = (1.5, 3.0, 5.0)  # s after the policy's last progress, at which it is taken over from


class Recovery(NamedTuple):
    why_not: str  # the policy failed; it is empty if the policy succeeded
    episodes: Sequence[Attempt] = ()  # that succeed: the layout from its start, and the take-overs


def recover(
    policy: Policy, cell: Cell, segments: Sequence[Segment], seconds: float, seed: int
) -> Recovery:
    """Try the policy for up to `seconds` on the layout, start and look of a multiplied episode."""
    world, draw = varied_world(cell, seed)
    moves_torso = bool(policy.model and policy.model.features.torso)

    def new_run() -> LockStep:
        world.reset(seed, draw.start)
        return simulated.lock_step(cell, seed, moves_torso, world)

    def drive(run: LockStep, seconds: float) -> str:
        pictures = evaluation.camera_pictures(cell, world, draw.look)
        return evaluation.drive(run, policy, pictures, Conditions(seconds), seed, settles=False)

    run, progress = new_run(), dict[int, float]()  # when each count of segments was first reached
    began, first = run.now, run
    run.after_cycle = lambda: progress.setdefault(len(finished(segments, first)), first.now - began)
    if not (why_not := drive(run, seconds)):
        return Recovery("")
    stalled, ended = progress[max(progress)], run.now - began
    episodes = [attempt(cell, segments, seed, moves_torso)]
    # A run in lock step repeats exactly, so the policy gets to the same states again.
    for at in (stalled + delay for delay in _DELAYS if stalled + delay < ended):
        heard = simulated.listen_to(run := new_run(), skips_rest=True)
        drive(run, at)
        run.context.fields["inputs"] = {"driver": Driver.SCRIPT}
        choices = Choices(plain=set(range(len(segments))), takes_turns=True)
        playback = Playback(run, segments, choices, seed, draw.pace)
        if playback.take_over(finished(segments, run), heard):
            episodes.append(Attempt(seed, playback.play(), playback.heard, draw))
    return Recovery(why_not, [each for each in episodes if not each.why_not])


def finished(segments: Sequence[Segment], run: LockStep) -> set[int]:
    """Return the segments whose results can be measured in `run`, and all that had to come before them."""
    judge, done = run.judge, set[int]()
    for index, segment in reversed([*enumerate(segments)]):
        later = [each for each in segments[index + 1 :] if each.arm == segment.arm]
        holds = segment.part in judge.grasps[segment.arm].held
        if later and later[0].carried:
            is_evident = holds
        else:
            goals = [judge.placements[n].verdict.met for n in segment.goals]
            is_evident = bool(goals) and all(goals) and not holds
        if is_evident or index in done:
            own = (n for n in range(index + 1) if segments[n].arm == segment.arm)
            done.update(own, (n for n in segment.related if segments[n].first < segment.first))
    return done
