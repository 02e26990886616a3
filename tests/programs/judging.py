"""Run generated scripts under the watcher, and mark their diagnoses."""

import math
import runpy
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import keras
import tensorflow as tf

import linreg_tb
from linreg_tb.watching.context import Context
from linreg_tb.watching.script import Script
from linreg_tb.watching.watcher import Watcher
from programs.plans import Plan, drawn, mistakes, quirks
from programs.writer import written

HARM = 0.1  # added to the script's own error. A change that does less is no mistake to speak of


@dataclass(frozen=True)
class Marked:
    plan: Plan
    error: float  # the script's own measure
    run: linreg_tb.Run
    line: int | None  # of the mistake

    @property
    def faults(self):
        return [each for each in self.run.diagnosis if each["level"] == "fault"]

    @property
    def named(self):
        """The first finding is of the mistake's kind."""
        return [each["kind"] for each in self.run.diagnosis[:1]] == [self.plan.twist.partition(" ")[0]]

    @property
    def located(self):
        return self.named and self.line in (None, self.run.diagnosis[0]["line"])

    def is_worse_than(self, correct):
        return not self.error < correct.error + HARM


def marked(plan, folder):
    source, line = written(plan)
    script = folder / "homework.py"
    script.write_text(source, encoding="utf-8")
    error = math.nan  # where the script raises, as some mistakes make it
    with suppress(ValueError, TypeError), ExitStack() as stack:
        if plan.style == "session":
            stack.enter_context(tf.Graph().as_default())
        watcher = stack.enter_context(
            Watcher(Context.of(Script(str(script), source), folder / "logs", None)).start()
        )
        error = float(runpy.run_path(str(script))["error"])
    keras.backend.clear_session(free_memory=False)
    return Marked(plan, error, watcher.runs[-1], line)


def families(seeds, most_quirks, most_mistakes):
    """For each seed: its plan, some awkward twins and some mistaken ones. The least used twists go first."""
    used = Counter()

    def rarest(plans, most):
        names = sorted(plans, key=lambda name: used[name])[:most]
        used.update(names)
        return [plans[name] for name in names]

    for plan in map(drawn, seeds):
        yield plan, rarest(quirks(plan), most_quirks), rarest(mistakes(plan), most_mistakes)
