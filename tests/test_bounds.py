"""The kernels stay inside their arrays."""

import os
import subprocess
import sys
from pathlib import Path

KERNEL_TESTS = "any_size_type or wrong_values or local_minimum or knocked or number_of_threads or plain_grey"


def test_the_kernels_tests_pass_with_bounds_checks_on(tmp_path):
    tests = Path(__file__).parent
    # The usual cache holds kernels without the checks.
    checked = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_OPT": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-n0", "-p", "no:cacheprovider", "-k", KERNEL_TESTS]
    run = subprocess.run(
        [*command, tests / "video", tests / "cleanup"], env=checked, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout[-4000:]
