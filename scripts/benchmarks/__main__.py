"""Print every benchmark, one after another: `python scripts/benchmarks [DATA]`."""

import subprocess
import sys
from pathlib import Path

for area in "model", "accuracy", "pipeline", "scanning", "stills", "page":
    print(f"\n# {area}\n", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{area}.py"), *sys.argv[1:]], check=True)
