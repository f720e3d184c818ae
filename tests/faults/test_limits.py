"""What is past a stated limit is refused before it takes any memory."""

import io
import struct
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pytest

from scenessl.runtime.images import encode_jpeg

SCRIPT = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
from scenessl.cli.main import run
from scenessl.runtime.images import read_image
for line in sys.stdin:
    assert run(line.split() + ["--output", "out"]) == 1
try:
    read_image(Path("huge.jpg"))
except Exception as error:
    print(error, file=sys.stderr)
"""
JPEG = encode_jpeg(np.zeros((16, 16, 3), np.uint8))
HUGE_JPEG = JPEG.replace(struct.pack(">BHH", 8, 16, 16), struct.pack(">BHH", 8, 30000, 30000))


def write_tar(path, members):
    with tarfile.open(path, "w") as tar:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(member, io.BytesIO(content))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_each_limit_under_a_cap_on_memory(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (2**20, 2**11)})
    (tmp_path / "huge.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("features.npy", header.getvalue())
    for name in ("huge.txt", "huge.json"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(2**30)
    laughs = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    (tmp_path / "laughs.yaml").write_text(laughs)
    (tmp_path / "quoted.yaml").write_text("steps: |\n" + "".join(f"  {line}\n" for line in laughs.splitlines()))
    (tmp_path / "long.txt").write_text("1-999999999999 run\n")
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n" + bytes(99))
    (tmp_path / "huge.jpg").write_bytes(HUGE_JPEG)
    write_tar(tmp_path / "tt0000001.tar", {"shot_999999_img_0.jpg": JPEG})
    write_tar(tmp_path / "tt0000002.tar", {"shot_0000_img_0.jpg": HUGE_JPEG})
    commands = [
        *(f"segment huge.{suffix}" for suffix in ("npy", "npz", "txt")),
        "export huge.json --formats csv",
        *(f"pretrain --store . --config {name}.yaml" for name in ("laughs", "quoted")),
        "actions cluster long.txt --labels long.txt",
        "shots huge.y4m",
        *(f"ingest tt000000{number}.tar" for number in (1, 2)),
    ]
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], input="\n".join(commands), cwd=tmp_path, text=True, capture_output=True
    )
    assert ["limit" in line for line in done.stderr.splitlines()] == [True] * (len(commands) + 1), done.stderr


def test_a_members_path_never_reaches_the_disk(tmp_path, cli):
    (tmp_path / "in").mkdir()
    write_tar(tmp_path / "in" / "tt0000001.tar", {"../../shot_0000_img_0.jpg": JPEG, f"{tmp_path}/evil": b"x"})
    assert cli("ingest", tmp_path / "in", "--output", tmp_path / "in" / "store").status == 0
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
