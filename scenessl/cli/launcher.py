"""Under `accelerate launch` or torchrun, the first process answers for all, since they share one standard output."""

import json
import os
import time
from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from scenessl.runtime.machine import launch

if TYPE_CHECKING:
    from scenessl.commands.outcomes import Outcome

_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_FOR_THE_FIRST = 5


def _has_launcher() -> bool:
    """Processes that were given their ranks in another way cannot reach each other, and each answers for itself."""
    _, processes = launch()
    return processes > 1 and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True"


def is_answered_for() -> bool:
    rank, _ = launch()
    return rank > 0 and _has_launcher()


def let_the_first_answer() -> None:
    """Once one process has failed the launcher stops the rest, and the first may be about to name the same error."""
    if is_answered_for():
        time.sleep(_SECONDS_FOR_THE_FIRST)


def gathered(share: list["Outcome"]) -> list["Outcome"]:
    """The first process gets every process's outcomes, in the order of the inputs. The others are left with none.

    So a failed input fails only the first, and only at the end. Otherwise the launcher would stop the others' work.
    """
    if not _has_launcher():
        return share
    from torch.distributed import TCPStore

    rank, processes = launch()
    store = TCPStore(os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    keys = [f"scenessl/{attempt}/{sender}" for sender in range(processes)]
    if rank > 0:
        # One value for each outcome, since the store limits the size of a value.
        for place, outcome in enumerate(share):
            store.set(f"{keys[rank]}/{place}", json.dumps(asdict(outcome), default=str))
        store.set(keys[rank], str(len(share)))
        store.get(keys[rank])  # which returns only once all of that has arrived
        return []
    while not store.check(keys[1:]):  # the store's own `wait` would be deaf to SIGTERM
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    shares = [share]
    for key in keys[1:]:
        count = int(store.get(key))
        shares.append([_outcome(store.get(f"{key}/{place}")) for place in range(count)])
    return [outcome for turn in zip_longest(*shares) for outcome in turn if outcome]


def _outcome(text: bytes) -> "Outcome":
    from scenessl.commands.outcomes import Outcome

    fields = json.loads(text)
    paths = {name: Path(fields[name]) for name in ("input", "output") if fields[name]}
    return Outcome(**fields | paths)
