"""Times one training alone and two at once, under each way for idle OpenMP threads to wait.

    python -m tools.benchmarks.sharing [--spins 1000 10000] [--config demo --steps 60]

The trainings are on generated films. The default recipe's operations are tiny, so waking a thread costs it most.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import scenessl
from tools.generated_movienet import write_movienet

GNU_DEFAULT_SPINS = 300_000
_THREAD_SETTINGS = ("OMP_", "GOMP_", "KMP_", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "SCENESSL_THREADS")


def seconds_for(count: int, store: Path, training: list[str], variables: dict[str, str]) -> float:
    """Until the last of `count` trainings, started together, has finished."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_THREAD_SETTINGS)}
    command = [sys.executable, "-m", "scenessl", "pretrain", "--store", str(store), *training, "--quiet"]
    with tempfile.TemporaryDirectory() as runs:
        began = time.perf_counter()
        processes = [
            subprocess.Popen(
                [*command, "--output", f"{runs}/{number}"], env=environment | variables, stdout=subprocess.DEVNULL
            )
            for number in range(count)
        ]
        statuses = [process.wait() for process in processes]
        if any(statuses):
            raise SystemExit("a training failed")
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--spins", type=int, nargs="+", default=[], help="Further values of GOMP_SPINCOUNT to try.")
    parser.add_argument("--config", default="smoke", help="The recipe to train.")
    parser.add_argument("--steps", type=int, default=100, help="The length of each training.")
    parser.add_argument("--repeats", type=int, default=2, help="How often to time a lone training.")
    arguments = parser.parse_args()
    policies = {
        "scenessl's default": {},
        "the runtime's default": {"GOMP_SPINCOUNT": str(GNU_DEFAULT_SPINS), "KMP_BLOCKTIME": "200"},
        "OMP_WAIT_POLICY=PASSIVE": {"OMP_WAIT_POLICY": "PASSIVE"},
    }
    policies |= {f"GOMP_SPINCOUNT={spins}": {"GOMP_SPINCOUNT": str(spins)} for spins in arguments.spins}
    training = ["--config", arguments.config, "--steps", str(arguments.steps), "--save_every", str(arguments.steps)]
    with tempfile.TemporaryDirectory() as scratch:
        films, store = Path(scratch, "films"), Path(scratch, "store")
        write_movienet(films, (4, 1, 1), scenes=4, lines=48)
        scenessl.ingest(films, store)
        seconds_for(1, store, ["--config", "smoke", "--steps", "2"], {})  # reads the libraries from disk
        print(f"{'idle threads wait by':26}{'one (s)':>9}{'two at once (s)':>17}")
        for name, variables in policies.items():
            alone = statistics.median(seconds_for(1, store, training, variables) for _ in range(arguments.repeats))
            together = seconds_for(2, store, training, variables)
            print(f"{name:26}{alone:9.1f}{together:17.1f}", flush=True)


if __name__ == "__main__":
    main()
