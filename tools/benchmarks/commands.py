"""Times every command and reading function, on inputs of several sizes, beside a peer, a limit or another version.

    python -m tools.benchmarks.commands FILM [--sizes small medium] [--against CHECKOUT] [--only shots ...] [--keep FOLDER]

FILM should last about ten minutes. It needs the `benchmark` and `text` extras. The large inputs take 8 GB of disk and
half an hour on two cores. A row whose input is an earlier row's output needs that row too, unless --keep has it.
"""

# ruff: noqa: E501
import argparse
import os
import shlex
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

from scenessl.cli.main import COMMANDS
from tools.benchmarks.inputs import SIZES, write_inputs
from tools.measuring import SCENESSL, machine, table, timed

PEER = "-m scenedetect --quiet --input film.mp4 --output peer list-scenes"
PROBE = Path(__file__).with_name("probe.py").absolute()
# What each row is set beside. A limit is the work that no way of doing the job could leave out.
BESIDE = {
    "PySceneDetect": PEER,
    "PySceneDetect with images": f"{PEER} save-images",
    "limit: reading": f"{PROBE} read",
    "limit: torch and reading": f"{PROBE} read_with_torch",
    "limit: the network": f"{PROBE} network",
    "limit: x264": f"{PROBE} encode",
    "FAISS with no index": f"{PROBE} flat",
}
DINO, SIGLIP = "vit_small_patch14_dinov2.lvd142m", "vit_base_patch16_siglip_224"
TRAIN = "actions train --features actions/features --labels actions/labels.json --steps 300 --config"
LOCATE = "actions locate actions/features --model"
# The title, the command, its output, what it is set beside, and that one's arguments.
ROWS = [
    ("shots", "shots film.mp4", "shots", "PySceneDetect", ""),
    ("ingest", "ingest film.mp4", "store", "PySceneDetect with images", ""),
    ("ingest, MovieNet", "ingest movienet", "movies", "limit: reading", "movienet/240P"),
    ("embed", "embed store", "features", "limit: the network", f"{DINO} features/film.npz 3"),
    ("embed, windows", "embed clip.mp4 --stride 0.25", "windows", "limit: the network", f"{DINO} windows/clip.npz 1"),
    ("segment", "segment film.mp4", "segmented", "PySceneDetect with images", ""),
    ("segment, features", "segment one/features", "divided", "limit: reading", "one/features"),
    ("export", "export scenes --formats csv chapters vtt edl otio html", "exports", "limit: reading", "scenes"),
    ("shots, clips", "shots clip.mp4 --formats clips", "cut", "limit: x264", "clip.mp4"),
    ("pretrain", "pretrain --store movies --config smoke --steps 100", "run", "limit: torch and reading", "movies"),
    ("finetune", "finetune --features labelled/features --labels labelled", "head", "limit: torch and reading", "labelled"),
    ("index", "index library/features", "index", "limit: reading", "library/features"),
    ("search", "search index --shot 0:1", "", "FAISS with no index", "library/features"),
    ("actions cluster", "actions cluster rows.npy", "steps", "limit: reading", "rows.npy"),
    ("actions cluster, text", "actions cluster rows.txt", "steps-text", "limit: reading", "rows.txt"),
    ("actions train, BackTAL", f"{TRAIN} backtal", "backtal", "limit: torch and reading", "actions/features"),
    ("actions train, Segment-CNN", f"{TRAIN} scnn", "scnn", "limit: torch and reading", "actions/features"),
    ("actions train, ActionFormer", f"{TRAIN} actionformer", "actionformer", "limit: torch and reading", "actions/features"),
    ("actions locate, ActionFormer", f"{LOCATE} actionformer", "by-actionformer", "limit: torch and reading", "actions/features"),
    ("actions locate, BackTAL", f"{LOCATE} backtal", "by-backtal", "limit: torch and reading", "actions/features"),
    ("actions locate, Segment-CNN", f"{LOCATE} scnn", "by-scnn", "limit: torch and reading", "actions/features"),
    ("actions locate, T3AL", "actions locate clip.mp4 --classes running eating", "t3al", "limit: the network", f"{SIGLIP} windows/clip.npz 1"),
    ("evaluate shots", "evaluate shots scenes --truth one", "", "limit: reading", "scenes"),
    ("evaluate scenes", "evaluate scenes scenes --truth one", "", "limit: reading", "scenes one/labels"),
    ("evaluate retrieval", "evaluate retrieval one/features --truth one", "", "limit: reading", "one"),
    ("evaluate detections", "evaluate detections actions/found.json --truth actions/labels.json", "", "limit: reading", "actions/found.json actions/labels.json"),
    ("evaluate segmentation", "evaluate segmentation actions/predicted --truth actions/truth", "", "limit: reading", "actions/predicted actions/truth"),
    ("convert", "convert train.pkl", "converted", "limit: reading", "train.pkl"),
    ("reproduce", "reproduce scrl --movienet movienet --pretraining smoke --finetuning head.yaml", "work", "limit: torch and reading", "movienet"),
    ("read_result", "read_result scenes/film.json", "", "limit: reading", "scenes"),
    ("read_actions", "read_actions clusters/rows.json", "", "limit: reading", "clusters"),
    ("read_features", "read_features rows.npy", "", "limit: reading", "rows.npy"),
    ("open_index", "open_index index", "", "limit: reading", "index/index.json"),
]  # fmt: skip
NEW_SINCE_0_2 = ("actions train, ActionFormer", "actions locate, ActionFormer")
# A quick command is run several times, since one run of it is mostly noise.
REPEATS, REPEAT_SECONDS = 5, 2


def prepare(folder: Path, film: Path, size: str, against: Path | None) -> None:
    """The other version gets a folder of its own, so that each reads what it wrote itself."""
    folder.mkdir(parents=True)
    write_inputs(film, folder, SIZES[size])
    versions = {folder: None}
    if against:
        versions[shutil.copytree(folder, folder.with_suffix(".other"), copy_function=os.link)] = against
    for place, checkout in versions.items():
        for command in ("segment one/features --output scenes", "actions cluster rows.npy --k 20 --output clusters"):
            timed([*SCENESSL, *command.split()], place, checkout)


def time_command(folder: Path, command: str, output: str, repeats: int, checkout: Path | None) -> tuple[float, float]:
    """The seconds and megabytes of the quickest of some runs."""
    name, *words = command.split()
    call = [*SCENESSL, name, *words, *(["--output", output] if output else [])]
    if "_" in name:  # a function that is no command
        call = [sys.executable, "-c", f"import scenessl; scenessl.{name}({words[0]!r})"]
    runs: list[tuple[float, float]] = []
    while len(runs) < repeats and sum(seconds for seconds, _ in runs) < REPEAT_SECONDS:
        if output:
            shutil.rmtree(folder / output, ignore_errors=True)
        runs.append(timed(call, folder, checkout))
    return min(runs)


@cache
def time_beside(folder: Path, beside: str, arguments: str) -> float:
    return timed([sys.executable, *shlex.split(BESIDE[beside]), *arguments.split()], folder)[0]


def measure(folder: Path, row: tuple[str, ...], against: Path | None) -> list[object]:
    """The command's seconds and megabytes, and the seconds of what it is set beside."""
    title, command, output, beside, arguments = row
    seconds, megabytes = time_command(folder, command, output, REPEATS, None)
    if against is None:
        return [seconds, round(megabytes), time_beside(folder, beside, arguments)]
    if title in NEW_SINCE_0_2:
        return [seconds, round(megabytes), ""]
    return [seconds, round(megabytes), time_command(folder.with_suffix(".other"), command, output, REPEATS, against)[0]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("film", type=Path)
    parser.add_argument("--only", nargs="+", metavar="ROW", default=[*(row[0] for row in ROWS), "demo", "help"])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["small", "large"])
    parser.add_argument(
        "--against", type=Path, help="A checkout of another version, to time in place of peers and limits."
    )
    parser.add_argument("--keep", type=Path, help="Keep the inputs and outputs here.")
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        folders = [(options.keep or Path(scratch)).absolute() / size for size in options.sizes]
        for folder in folders:
            if not folder.exists():
                prepare(folder, options.film, folder.name, options.against)

        def cells(row: tuple[str, ...]) -> list[object]:
            figures = [figure for folder in folders for figure in measure(folder, row, options.against)]
            return [row[0], *figures, "the other version" if options.against else row[3]]

        header = [title for size in options.sizes for title in (f"{size.title()}: seconds", "MB", "Seconds beside it")]
        table(["Command", *header, "Beside it"], (cells(row) for row in ROWS if row[0] in options.only))
        if "demo" in options.only:
            print("\ndemo: {:.0f} s, {:.0f} MB".format(*timed([*SCENESSL, "demo"], Path(scratch))))
        if "help" in options.only:
            slowest = max(time_command(Path(scratch), f"{name} --help", "", REPEATS, None)[0] for name in COMMANDS)
            print(f"\nThe slowest --help: {slowest:.2f} s")


if __name__ == "__main__":
    main()
