"""`demo learn`: one scripted demonstration, multiplied, exported, trained on and evaluated."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from aim_teleop_ros.bags.layout import check_new
from aim_teleop_ros.demo.assembly import LESSON, demonstration
from aim_teleop_ros.episodes import evaluation, simulated
from aim_teleop_ros.episodes.collection import Cell, Collection, OpenCollection
from aim_teleop_ros.episodes.export.selection import Choice
from aim_teleop_ros.episodes.export.whole import Options, export
from aim_teleop_ros.episodes.multiplying.whole import multiply
from aim_teleop_ros.episodes.recording import Recording
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import SHARE
from aim_teleop_ros.senders.scripting.scripts import Script
from aim_teleop_ros.visuomotor.running import Policy

LAYOUTS, TRIALS, MUST_SUCCEED = 64, 50, 45
_PATIENCE = 1.5  # times the longest episode, for each trial
_SYMMETRY = ("--symmetry", "planet", 12)  # The gear has 12 teeth.
_WITHOUT_IMAGES = Options(kind="poses", choice=Choice(has_images=False))
_EXAMPLE = (sys.executable, str(SHARE / "examples/numpy_policy.py"))


def demonstrate(
    cell: Cell, folder: Path, script: Script | None = None, seed: int = 0, moves_torso: bool = False
) -> Collection:
    """Add an episode of `script`, by default the gearbox's scripted operator, to a collection."""
    run, scene = simulated.lock_step(cell, seed, moves_torso), cell.load()[1]
    heard = simulated.listen_to(run)
    run.run(script(run.context) if script else demonstration(run.context, cell.scene))
    episode = heard.copy()
    run.run(run.settle())
    details = {"robot": cell.robot, "scene": cell.scene}
    made = OpenCollection(folder, cell)
    with contextlib.closing(Recording(made, scene, "", details)) as recording:
        simulated.keep(recording, episode, seed, run.judge.why_not)
    return made


@contextlib.contextmanager
def _example(*words: object) -> Iterator[subprocess.Popen[str]]:
    command, pipe = [*_EXAMPLE, *map(str, words)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def _judged(model: Path, cell: Cell, seconds: float) -> list[evaluation.Trial]:
    with _example("serve", model, "--port", 0, "--while-stdin") as server:
        if not (said := server.stdout and server.stdout.readline()):
            raise TeleopError("the example policy has failed; see above")
        policy, seeds = Policy(said.split()[-1]), evaluation.TEST_SEEDS[:TRIALS]
        return list(evaluation.evaluate(policy, cell, seeds, evaluation.Conditions(seconds)))


def timed_printer() -> Callable[[str], None]:
    """Return a function that prints a line after the seconds since this call."""
    began = time.monotonic()
    return lambda text: print(f"{time.monotonic() - began:4.0f} s  {text}", flush=True)


def verdict(trials: Sequence[evaluation.Trial]) -> bool:
    """Print and return whether enough of the `trials` succeeded."""
    passed = sum(not each.why_not for each in trials) >= MUST_SUCCEED
    print("passed" if passed else f"FAILED: under {MUST_SUCCEED} succeeded")
    return passed


def learn(kept_in: str = "") -> bool:
    """Run the demo, and return whether the policy passed. Its files are deleted unless `kept_in` is given."""
    cell, say = Cell("r1", LESSON), timed_printer()
    with tempfile.TemporaryDirectory() as scratch:
        folder = check_new(kept_in or scratch)
        one = demonstrate(cell, folder / "one")
        say(f"recorded one scripted demonstration, of {one.notes(one.episodes()[0]).seconds:.1f} s")
        good = len(multiply(one, LAYOUTS, folder / "many").made)
        say(f"multiplied it: {good} of {LAYOUTS} wide layouts met the goal")
        many = Collection(folder / "many")
        with contextlib.ExitStack() as stack:
            trainers = []
            for each in (many, one):
                export([each], dataset := f"{each.folder}_dataset", _WITHOUT_IMAGES)
                trainer = _example("train", dataset, f"{each.folder}.npz", *_SYMMETRY)
                trainers.append(stack.enter_context(trainer))
            if any(each.wait() for each in trainers):
                raise TeleopError("the example trainer has failed; see above")
        say(
            "exported both, and trained examples/numpy_policy.py on each. It sees true poses, no images"
        )
        seconds = _PATIENCE * max(many.notes(each).seconds for each in many.episodes())
        trials = _judged(folder / "many.npz", cell, seconds)
        for trial in (each for each in trials if each.why_not):
            say(f"  seed {trial.seed}: {trial.why_not}")
        say(f"trained on all {good}, on new layouts: {evaluation.summary(trials)}")
        from_one = _judged(folder / "one.npz", cell, seconds)
        say(f"trained on the one alone: {evaluation.summary(from_one)}")
    return verdict(trials)
