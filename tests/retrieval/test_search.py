import csv
import shutil
import subprocess
import sys

import cv2
import faiss
import numpy as np
import pytest

import scenessl
from scenessl.core.features import unit_length
from scenessl.retrieval import checked, passes, structures, updating
from scenessl.retrieval.manifest import read_manifest
from tests import media


@pytest.fixture(params=["exact", "compressed"])
def library(request, tmp_path, planted, monkeypatch):
    """Three films of twenty scenes of ten shots. Each shot lasts about two seconds."""
    monkeypatch.setattr(structures, "EXACT_UP_TO", 100 if request.param == "compressed" else 10**5)
    for seed, name in enumerate("abc"):
        planted(tmp_path, name, [10] * 20, seed, noise=0.3)
    assert (
        scenessl.index(tmp_path / "features", output=tmp_path / "index", scenes=tmp_path / "labels")["structure"]
        == request.param
    )
    return tmp_path / "index"


def cosines(folder, name, shot):
    films = {path.stem: unit_length(np.load(path)["features"]) for path in (folder / "features").iterdir()}
    return {
        (film, row): cosine
        for film, vectors in films.items()
        for row, cosine in enumerate(vectors @ films[name][shot])
        if (film, row) != (name, shot)
    }


def assert_best(hits, true, top):
    assert len(hits) == len({(hit.video, hit.shot) for hit in hits}) == min(top, len(true))
    assert [hit.score for hit in hits] == pytest.approx([true[hit.video, hit.shot] for hit in hits], abs=0.02)
    assert [hit.score for hit in hits] == pytest.approx(sorted(true.values())[::-1][:top], abs=0.02)


@pytest.mark.parametrize("top", [9, 10_000])
def test_hits_are_the_nearest_shots_without_the_query(tmp_path, library, top):
    hits = scenessl.search(library, shot=["b:15", "c:199"], top=top)
    assert_best(hits[: len(hits) // 2], cosines(tmp_path, "b", 15), top)
    assert_best(hits[len(hits) // 2 :], cosines(tmp_path, "c", 199), top)
    assert (hits[0].query, hits[0].video, hits[0].scene) == ("b:15", "b", 2)
    assert hits[0].start == np.load(tmp_path / "features/b.npz")["frames"][hits[0].shot, 0] / 25


def test_filters_still_give_k_hits(tmp_path, library):
    true = cosines(tmp_path, "b", 15)
    assert_best(
        scenessl.search(library, "b:15", top=30, only="a"),
        {key: value for key, value in true.items() if key[0] == "a"},
        30,
    )
    assert {hit.video for hit in scenessl.search(library, "b:15", exclude=["a", "b"])} == {"c"}
    others = scenessl.search(library, "b:15", other_scenes=True)
    assert len(others) == 10
    assert ("b", 2) not in {(hit.video, hit.scene) for hit in others}
    assert scenessl.search(library, "b:15", only="a", exclude="a") == []


def test_a_moment_is_its_shot_and_a_scene_is_all_of_its_shots(tmp_path, library):
    start = np.load(tmp_path / "features/a.npz")["frames"][45, 0] / 25
    by_moment, by_shot = scenessl.search(library, at=f"a@1:{start - 59.9:.1f}"), scenessl.search(library, "a:45")
    assert [(hit.shot, hit.score) for hit in by_moment] == [(hit.shot, hit.score) for hit in by_shot]
    shutil.copy(tmp_path / "features/a.npz", tmp_path / "twin.npz")
    scenessl.index(tmp_path / "twin.npz", output=library)
    assert {(hit.video, hit.shot) for hit in scenessl.search(library, scene="a:3")} == {
        ("twin", shot) for shot in range(20, 30)
    }


def test_films_are_added_replaced_and_removed_without_the_rest(tmp_path, library, planted):
    again = scenessl.index(tmp_path / "features", output=library)
    assert again["added"] == again["replaced"] == 0
    planted(tmp_path, "b", [10] * 7, 8, noise=0.3)
    planted(tmp_path, "d", [10] * 5, 9, noise=0.3)
    (tmp_path / "features/a.npz").unlink()
    shutil.move(tmp_path / "features/c.npz", tmp_path / "c.npz")
    assert scenessl.index(tmp_path / "features", output=library, remove="a")["shots"] == 320
    shutil.move(tmp_path / "c.npz", tmp_path / "features/c.npz")
    for name in "bcd":
        assert_best(scenessl.search(library, f"{name}:33", top=9), cosines(tmp_path, name, 33), 9)
    assert scenessl.index(output=library, remove=["b", "c", "d"])["shots"] == 0


def test_an_update_that_dies_leaves_the_old_index_and_a_reader_keeps_its_version(library, monkeypatch):
    reader, before = scenessl.open_index(library), scenessl.search(library, "b:15")
    with monkeypatch.context() as patch:
        patch.setattr(updating, "write_manifest", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            scenessl.index(output=library, remove="b")
    assert scenessl.search(library, "b:15") == before
    assert scenessl.index(output=library, remove="b")["videos"] == 2
    assert scenessl.search(reader, "b:15") == before
    assert len(list(library.glob("*.faiss"))) == 1


def test_what_a_killed_update_left_is_cleared_though_nothing_is_new(tmp_path, library, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("scenessl.commands.indexing.clear_other_generations", lambda *_: None)
        scenessl.index(output=library, remove="b")
    scenessl.index(tmp_path / "features/a.npz", output=library)
    assert [path.name for path in library.glob("*.faiss")] == ["vectors-2.faiss"]


def test_force_indexes_films_again_and_changes_the_encoder_only_for_all_of_them(tmp_path, library):
    assert scenessl.index(tmp_path / "features/b.npz", output=library, force=True)["replaced"] == 1
    assert scenessl.search(library, "b:15")[0].scene == 2
    (tmp_path / "narrow").mkdir()
    for name in "ab":
        np.save(tmp_path / f"narrow/{name}.npy", [[1, 0], [0, 1], [1, 1]])
    with pytest.raises(scenessl.MismatchError):
        scenessl.index(tmp_path / "narrow", output=library, force=True)
    assert scenessl.index(tmp_path / "narrow", output=library, remove="c", force=True)["shots"] == 6
    assert scenessl.open_index(library).search("a:2", top=1)[0].video == "b"


def test_a_compressed_index_finds_the_true_neighbours_with_any_number_of_threads(monkeypatch):
    """The vectors are pure noise, so that the least number of lists to probe is far too few."""
    monkeypatch.setattr(passes, "_BLOCK_ROWS", 100)
    monkeypatch.setattr(faiss, "omp_get_max_threads", lambda: 4)
    vectors = unit_length(np.random.default_rng(0).normal(size=(3000, 12)))
    films = [lambda film=film: film for film in np.split(vectors, [1, 750, 2000])]
    built = []
    for threads in (1, 4):
        with scenessl.use_hardware(threads=threads):
            built.append(structures.build_compressed(12, films, len(vectors)))
    assert np.array_equal(*map(faiss.serialize_index, built))
    true = np.argsort(-vectors[:300] @ vectors.T)[:, 1:11]
    _, found = built[0].search(vectors[:300], 11)
    assert np.mean([np.isin(*rows) for rows in zip(true, found)]) > 0.97
    assert built[0].nprobe < built[0].nlist / 2


def test_features_that_change_while_they_are_indexed_are_refused(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", np.eye(3))
    build = structures.build_exact

    def after_a_change(*arguments):
        np.save(tmp_path / "a.npy", np.full((3, 3), np.nan))
        return build(*arguments)

    monkeypatch.setattr(structures, "build_exact", after_a_change)
    with pytest.raises(scenessl.InputError, match=r"a\.npy: has changed"):
        scenessl.index(tmp_path / "a.npy", output=tmp_path / "index")


def test_a_moment_before_the_first_shot_is_refused(tmp_path):
    np.savez(tmp_path / "a.npz", features=np.eye(2) + 1, frames=[[100, 200], [200, 300]], fps=25)
    scenessl.index(tmp_path / "a.npz", output=tmp_path / "index")
    assert scenessl.search(tmp_path / "index", at="a@4")[0].shot == 1
    with pytest.raises(scenessl.InputError, match="indexed only from"):
        scenessl.search(tmp_path / "index", at="a@1")


def test_exact_can_be_forced_later(tmp_path, library):
    assert scenessl.index(tmp_path / "features", output=library, exact=True)["structure"] == "exact"
    assert scenessl.search(library, "b:15")[0].scene == 2


def test_bad_queries_features_and_files_are_refused(tmp_path, library):
    np.save(tmp_path / "zero.npy", np.zeros((2, 24)))
    scenessl.index(tmp_path / "zero.npy", output=library)
    for query, cause in [
        ({"shot": "zero:0"}, "all zero"),
        ({"shot": "a:200"}, "from 0 to 199"),
        ({"shot": "aa:1"}, "closest are a"),
        ({"shot": "a"}, "NAME:NUMBER"),
        ({"at": "a@9:00:00"}, "ends at"),
        ({"scene": "a:21"}, "from 1 to 20"),
        ({"scene": "zero:1"}, "--scenes"),
        ({"text": "a cat"}, "another tool"),
        ({}, "something to search by"),
    ]:
        with pytest.raises(scenessl.InputError, match=cause):
            scenessl.search(library, **query)
    np.save(tmp_path / "narrow.npy", np.ones((2, 3)))
    with pytest.raises(scenessl.MismatchError, match=r"narrow\.npy"):
        scenessl.index(tmp_path / "narrow.npy", output=library)
    (stored,) = library.glob("*.faiss")
    stored.write_bytes(stored.read_bytes()[:-100])
    with pytest.raises(scenessl.InputError, match="is damaged"):
        scenessl.search(library, "a:1")


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    np.save(tmp_path / "=SUM(1,2).npy", np.eye(3) - 0.3)
    scenessl.index(tmp_path, output=tmp_path / "index")
    scenessl.search(tmp_path / "index", "=SUM(1,2):0", output=tmp_path / "hits.csv")
    row = next(csv.DictReader((tmp_path / "hits.csv").read_text().splitlines()))
    assert row["video"] == "'=SUM(1,2)"
    assert float(row["score"]) < 0


def test_a_picture_and_a_clip_find_their_shot_through_the_indexs_own_encoder(tmp_path, encoder, movienet):
    frames = media.film([20] * 6)
    scenessl.embed(media.write(tmp_path / "film.mp4", frames), tmp_path / "features", encoder, "fp32")
    scenessl.index(tmp_path / "features", output=tmp_path / "index")
    cv2.imwrite(
        str(tmp_path / "frame.jpg"),
        cv2.resize(np.pad(frames[87], ((20, 20), (0, 0), (0, 0))), None, fx=2, fy=2)[..., ::-1],
    )
    hits = scenessl.search(
        tmp_path / "index", image=tmp_path / "frame.jpg", clip=media.write(tmp_path / "clip.mp4", frames[42:58]), top=1
    )
    assert [hit.shot for hit in hits] == [4, 2]
    with pytest.raises(scenessl.InputError, match=r"no text tower.*siglip"):
        scenessl.search(tmp_path / "index", text="a hill")
    other = scenessl.pretrain(movienet.store, tmp_path / "other", config="smoke", steps=1).run
    scenessl.embed(tmp_path / "clip.mp4", tmp_path / "more", other)
    with pytest.raises(scenessl.MismatchError):
        scenessl.index(tmp_path / "more", output=tmp_path / "index")


@pytest.mark.skipif(not structures.has_gpu(), reason="needs faiss-gpu and a GPU")
def test_bulk_queries_on_a_gpu_match_the_cpus(library, monkeypatch):
    queries = [f"{name}:{shot}" for name in "abc" for shot in range(200)]
    on_gpu = scenessl.search(library, queries, top=3)
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 0)
    assert [hit.score for hit in scenessl.search(library, queries, top=3)] == pytest.approx(
        [hit.score for hit in on_gpu], abs=1e-3
    )


@pytest.mark.parametrize("part", ["vectors-1.faiss", "shots-1.npy"])
def test_damage_anywhere_is_refused_or_changes_no_hit(tmp_path, library, monkeypatch, part):
    """With small blocks, and without the samples that would find any damage in so small a file."""
    monkeypatch.setattr(checked, "BLOCK_BYTES", 256)
    monkeypatch.setattr(checked, "signature", lambda path: "")
    scenessl.index(tmp_path / "features", output=(folder := tmp_path / "again"))
    right, whole = scenessl.search(folder, "b:15"), (folder / part).read_bytes()
    refused = 0
    for start in range(0, len(whole), len(whole) // 40):
        flipped = bytes(byte ^ 0x55 for byte in whole[start : start + 200])
        (folder / part).write_bytes(whole[:start] + flipped + whole[start + 200 :])
        try:
            assert scenessl.search(folder, "b:15") == right
        except scenessl.InputError as error:
            assert f"{part}: is damaged" in str(error)
            refused += 1
    must_read_all = part.endswith(".faiss") and not read_manifest(folder).compressed
    assert refused >= 40 if must_read_all else 0 < refused < 40


def test_faiss_is_never_given_a_path_as_on_windows(tmp_path, library, monkeypatch):
    def without_paths(function):
        def call(*arguments):
            assert not any(isinstance(argument, str | int) for argument in arguments)
            return function(*arguments)

        return call

    for name in ("read_index", "write_index"):
        monkeypatch.setattr(faiss, name, without_paths(getattr(faiss, name)))
    folder = shutil.move(library, tmp_path / "Zoë's índex")
    scenessl.index(output=folder, remove="c")
    assert scenessl.search(folder, "b:15")[0].video == "b"


def test_the_gpu_that_macos_reports_is_left_alone(monkeypatch):
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 1)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert structures.on_gpu("index") == "index"


AS_ON_MACOS = """
import sys, scenessl
from scenessl.runtime import hosting
hosting.APART = True
scenessl.index(sys.argv[1], output=sys.argv[2])
print([hit.shot for hit in scenessl.search(sys.argv[2], "a:0", top=2)])
assert "faiss" not in sys.modules
"""


def test_on_macos_faiss_stays_out_of_the_callers_process(tmp_path):
    np.save(tmp_path / "a.npy", [[1, 0], [0, 1], [1, 1]])
    command = [sys.executable, "-c", AS_ON_MACOS, tmp_path / "a.npy", tmp_path / "index"]
    assert subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout == "[2, 1]\n"
