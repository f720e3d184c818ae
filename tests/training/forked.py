"""forked.py PROCESSES SCRIPT_OR_MODULE [WORDS]: runs it in that many processes of one world."""

import importlib
import multiprocessing
import os
import runpy
import sys

# Loaded before the fork, so only once.
for module in (
    "torch._dynamo",
    "scenessl.pretraining.task",
    "scenessl.scenes.finetuning",
    "scenessl.commands.reproduce",
):
    importlib.import_module(module)


def run(rank):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=processes, LOCAL_WORLD_SIZE=processes)
    runner = runpy.run_path if sys.argv[0].endswith(".py") else runpy.run_module
    runner(sys.argv[0], run_name="__main__")


_, processes, *sys.argv = sys.argv
world = [multiprocessing.get_context("fork").Process(target=run, args=[rank]) for rank in range(int(processes))]
for process in world:
    process.start()
for process in world:
    process.join()
sys.exit(any(process.exitcode for process in world))
