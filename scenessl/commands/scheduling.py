"""Working through many inputs: several decoding at once, and past any that fail."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, TypeVar

from scenessl.commands.inputs import Input
from scenessl.commands.outcomes import BatchError, Outcome
from scenessl.commands.workers import Call, Workers
from scenessl.core.decoding import Decoding
from scenessl.core.errors import SceneSSLError, UnavailableError, describe
from scenessl.runtime.machine import cores
from scenessl.runtime.progress import progress

Value = TypeVar("Value")
Steps = Generator[Call | None, Any, Value]
"""The work on one input. Where it needs a worker it yields a call, and is resumed with the answer."""

_USUAL_JOBS = 8
_SECONDS_BETWEEN_LOOKS = 0.1


def _advance(steps: Steps[Outcome], answered: Future | None) -> Call | Outcome | None:
    """Runs an input's work up to its next call or its end. A worker's error is raised here."""
    try:
        return steps.send(answered.result() if answered else None)
    except StopIteration as finished:
        return finished.value


def _failure(item: Input, error: SceneSSLError | OSError) -> Outcome:
    message = describe(error)
    if item.path.name not in message:
        message = f"{item.path}: {message}"
    return Outcome(item.name, item.path, "failed", None, message)


def work_through(
    inputs: list[Input],
    process: Callable[[Input], Steps[Outcome]],
    decoding: Decoding,
    prepare: Callable[[], object] = lambda: None,
    meanwhile: Callable[[], bool] | None = None,
) -> list[Outcome]:
    """Raises `BatchError` at the end if any input failed, or the first error that is a bug and not an input's fault.

    `prepare` loads the models while the first videos decode. If it fails, or if a model or device turns out later to
    be unavailable, the whole batch stops. `meanwhile` is called again and again while all are still decoding, and says
    whether it found anything to do.
    """
    count = max(min(decoding.jobs or min(cores(), _USUAL_JOBS), len(inputs)), 1)
    waiting, outcomes, bugs = deque(inputs), {}, []
    running: dict[Future, tuple[Input, Steps[Outcome]]] = {}

    def resume(item: Input, steps: Steps[Outcome], answered: Future | None = None) -> None:
        try:
            step = _advance(steps, answered)
        except UnavailableError:
            raise
        except (SceneSSLError, OSError) as error:
            step = _failure(item, error)
        except Exception as bug:
            bug.add_note(f"While working on {item.path}")
            bugs.append(bug)
            return
        if isinstance(step, Outcome):
            outcomes[item] = step
            report(len(outcomes))
        else:
            running[workers.submit(step)] = item, steps

    with Workers(count, decoding.timeout) as workers, progress("inputs", len(inputs), len(inputs) > 1) as report:
        while waiting or running:
            # Decoding runs only a little ahead, or its keyframes would pile up behind a slow encoder.
            while waiting and len(running) <= count:
                item = waiting.popleft()
                resume(item, process(item))
            if running:
                prepare()
            while meanwhile and running and not any(future.done() for future in running):
                if not meanwhile():
                    wait(running, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED)
            for answered in wait(running, return_when=FIRST_COMPLETED).done:
                resume(*running.pop(answered), answered)
    if bugs:
        raise bugs[0]
    ordered = [outcomes[item] for item in inputs]
    if any(outcome.status == "failed" for outcome in ordered):
        raise BatchError(ordered)
    return ordered
