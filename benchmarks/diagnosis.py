"""How many generated mistakes `watch` names, and how many correct scripts it accuses."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from programs.judging import families, marked

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--first-seed", type=int, default=5000)
parser.add_argument("--seeds", type=int, default=28)
parser.add_argument("--quirks", type=int, default=1, help="awkward but correct twins of each script")
parser.add_argument("--mistakes", type=int, default=4, help="mistaken twins of each script; 99 for all")
options = parser.parse_args()
seeds = range(options.first_seed, options.first_seed + options.seeds)
counts = Counter()


def count(script, outcome):
    counts[outcome] += 1
    plan, found = script.plan, script.run.diagnosis[:1]
    said = "".join(f"{each['level']} {each['kind']} on line {each['line']}" for each in found)
    print(f"{outcome}: {plan.seed} {plan.style} {plan.task} {plan.twist} ({script.error:.2g}) {said}")


with tempfile.TemporaryDirectory() as scratch:
    for plan, awkward, mistaken in families(seeds, options.quirks, options.mistakes):
        correct = [marked(each, Path(scratch)) for each in (plan, *awkward)]
        for script in correct:
            count(script, "accused" if script.faults else "left in peace")
        for script in (marked(each, Path(scratch)) for each in mistaken):
            if not script.is_worse_than(correct[0]):
                count(script, "harmless")
            elif script.named:
                count(script, "named with its line" if script.located else "named with another line")
            else:
                count(script, "missed")

print(*(f"{number} {outcome}" for outcome, number in counts.most_common()), sep=", ")
