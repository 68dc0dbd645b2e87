"""Measure `factpath update` with 1% of a finished run's facts: first removed, then added again.

python benchmarks/update.py RUN_DIR OUTPUT_DIR
"""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

CHANGED_FRACTION = 0.01


def main() -> None:
    run_directory, output_directory = map(Path, sys.argv[1:])
    output_directory.mkdir(parents=True)
    changes_path = output_directory / "changes.parquet"
    facts = pd.read_parquet(run_directory / "splits.parquet", columns=["head", "relation", "tail"])
    facts.sample(frac=CHANGED_FRACTION, random_state=0).to_parquet(changes_path, index=False)
    for operation in ("remove", "add"):
        updated_directory = output_directory / operation
        arguments = ["update", run_directory, f"--{operation}", changes_path, "--out", updated_directory]
        process = subprocess.Popen([sys.executable, "-m", "factpath", *arguments])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"`factpath update --{operation}` failed.")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        print(f"--{operation}: {cpu_seconds:.0f} s of CPU, {usage.ru_maxrss / 2**20:.1f} GiB", flush=True)
        run_directory = updated_directory


if __name__ == "__main__":
    main()
