"""python -m tests.benchmarks [GROUP ...]: treehood beside its peers, as a Markdown table."""

import os
import sys
from importlib import import_module
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

GROUPS = sorted(p.stem for p in Path(__file__).parent.glob("[a-z]*.py") if p.stem != "harness")


def main(groups):
    if unknown := set(groups) - set(GROUPS):
        sys.exit(f"No group {', '.join(unknown)}. The groups are {', '.join(GROUPS)}.")
    print("| Work | Against | Ratio | Target | Note |\n|---|---|---|---|---|")
    for group in groups or GROUPS:
        for row in import_module(f"tests.benchmarks.{group}").run():
            target = "" if row.target is None else f"{'at most ' * row.at_most}{row.target:g}"
            verdict = "" if row.met else " (missed)" if row.same_work else " (answers differ)"
            cells = row.work, row.against, f"{row.ratio:.3g}", target + verdict, row.note
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
