"""`demo learn images:=true`: from one scripted demonstration to a policy that acts from its cameras."""

import tempfile

from aim_teleop_ros.bags.layout import check_new
from aim_teleop_ros.cli.learn import TRIALS, demonstrate, timed_printer, verdict
from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.cli.train import ROUNDS
from aim_teleop_ros.demo.assembly import LESSON
from aim_teleop_ros.episodes import evaluation
from aim_teleop_ros.episodes.collection import Cell, Collection
from aim_teleop_ros.episodes.evaluation_page import page
from aim_teleop_ros.episodes.export.whole import Options, export
from aim_teleop_ros.episodes.multiplying.whole import multiply
from aim_teleop_ros.training.resuming import Request, train_in
from aim_teleop_ros.visuomotor.running import Policy

LAYOUTS = 120
_SECONDS = 60  # for each try, as `evaluate` allows


def learn(kept_in: str = "") -> bool:
    """Run the demo, and return whether the policy passed. Its files are deleted unless `kept_in` is given."""
    cell, say, trials = Cell("r1", LESSON), timed_printer(), []
    with tempfile.TemporaryDirectory() as scratch, progress(doing="working on") as show:
        folder = check_new(kept_in or scratch)
        one = demonstrate(cell, folder / "one")
        say(f"recorded one scripted demonstration, of {one.notes(one.episodes()[0]).seconds:.1f} s")
        good = len(multiply(one, LAYOUTS, folder / "many", lambda x: show("the copies", x)).made)
        say(f"multiplied it: {good} of {LAYOUTS} wide layouts met the goal")
        many, dataset = Collection(folder / "many"), folder / "dataset"
        export([many], dataset, Options(), lambda share: show("the export", share))
        say("exported them, with pictures")
        request = Request([dataset], demonstrations=one.folder, rounds=ROUNDS)
        policy = Policy("model", train_in(folder / "model", request, show, say))
        say(
            f"trained a policy that sees only its own state and the cameras {', '.join(policy.cameras)}"
        )
        seeds = evaluation.TEST_SEEDS[:TRIALS]
        conditions = evaluation.Conditions(
            _SECONDS, varies_looks=True, films_failures=bool(kept_in)
        )
        for trial in evaluation.evaluate(policy, cell, seeds, conditions):
            trials.append(trial)
            show("the evaluation", len(trials) / TRIALS)
        for trial in (each for each in trials if each.why_not):
            say(f"  seed {trial.seed}: {trial.why_not}")
        say(f"on new layouts, with varied looks: {evaluation.summary(trials)}")
        if kept_in:
            setting = f"It ran on r1 in {LESSON}, with a different look for each layout."
            text = page("model", setting, trials, cell.load()[0].profile.table)
            (folder / "report.html").write_text(text, encoding="utf-8")
    return verdict(trials)
