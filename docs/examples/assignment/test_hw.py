"""The autograder. SUBMISSION names the file to grade."""

import os
from pathlib import Path

from treehood_lab.testing import parametrize_with_checks

HERE = Path(__file__).parent
SUBMISSION = os.environ.get("SUBMISSION", HERE / "hw.py")


@parametrize_with_checks(SUBMISSION, against=HERE / "solution.py", timeout=60)
def test_submission(case):
    case()
