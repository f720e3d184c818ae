"""Times every command and API function, on a small input and a large one, beside a peer or a limit.

    python tools/benchmark.py FILM [--only shots "actions cluster" ...] [--keep FOLDER]

FILM should last about ten minutes. It needs the `benchmark` and `text` extras, 8 GB of disk, and 40 minutes on two
cores. A row whose input is an earlier row's output needs that row too, unless --keep has it from before.
"""

# ruff: noqa: E501
import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmark_inputs import SIZES, write_inputs
from measuring import SCENESSL, machine, table, timed

from scenessl.cli.main import COMMANDS

PEER = "-m scenedetect --quiet --input film.mp4 --output peer list-scenes"
PROBE = Path(__file__).with_name("benchmark_probe.py").absolute()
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
    ("segment", "segment film.mp4", "segmented", "limit: the network", f"{DINO} features/film.npz 3"),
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


def measure(folder: Path, row: tuple[str, ...], known: dict[object, float]) -> list[object]:
    """The command's seconds and megabytes, the function's seconds, and those of what it is set beside."""
    _, command, output, beside, arguments = row
    words = [*command.split(), *(["--output", output] if output else [])]
    if output:
        shutil.rmtree(folder / output, ignore_errors=True)
    seconds, megabytes = timed([sys.executable, PROBE, "call", "1", *words], folder)
    if folder.name == "small":  # where start-up would hide the function's own time
        subprocess.run([sys.executable, PROBE, "call", "2", *words], cwd=folder, capture_output=True, check=True)
    if (key := (folder, beside, arguments)) not in known:
        known[key] = timed([sys.executable, *shlex.split(BESIDE[beside]), *arguments.split()], folder)[0]
    return [seconds, float((folder / "seconds").read_text()), round(megabytes), known[key]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("film", type=Path)
    parser.add_argument("--only", nargs="+", metavar="ROW", default=[*(row[0] for row in ROWS), "demo", "help"])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--keep", type=Path, help="Keep the inputs and outputs here.")
    options, known = parser.parse_args(), {}
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        folders = [(options.keep or Path(scratch)).absolute() / name for name in options.sizes]
        for folder in folders:
            if not folder.exists():
                folder.mkdir(parents=True)
                write_inputs(options.film, folder, SIZES[folder.name])
        header = [title for name in options.sizes for title in (f"{name.title()}: s", "API s", "MB", "Beside s")]
        rows = (
            [row[0], *(cell for folder in folders for cell in measure(folder, row, known)), row[3]]
            for row in ROWS
            if row[0] in options.only
        )
        table(["Command", *header, "Beside"], rows)
        if "demo" in options.only:
            print("\ndemo: {:.0f} s, {:.0f} MB".format(*timed([*SCENESSL, "demo"], Path(scratch))))
    if "help" in options.only:
        slowest = max(sorted(timed([*SCENESSL, *name.split(), "--help"])[0] for _ in range(3))[1] for name in COMMANDS)
        print(f"\nThe slowest --help: {slowest:.2f} s")


if __name__ == "__main__":
    main()
