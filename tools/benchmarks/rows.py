"""What commands.py times, and what it compares each with. Paths are those of inputs.py, or other rows' outputs."""

# ruff: noqa: E501
from dataclasses import dataclass

DINO = "vit_small_patch14_dinov2.lvd142m"
SIGLIP, SIGLIP_IN_TIMM = "google/siglip-base-patch16-224", "vit_base_patch16_siglip_224"


@dataclass(frozen=True)
class Baseline:
    """A peer does the same job. A limit does only work that the job cannot do without."""

    title: str
    command: str


@dataclass(frozen=True)
class Row:
    title: str
    command: str
    """It begins with `scenessl`, or with `call` for a function of calls.py."""
    baseline: Baseline | None
    needs: str = ""
    """Outputs of other rows that the command or its baseline reads."""
    is_new: bool = False
    """Release 0.2.0 cannot run it."""
    changes: str = ""
    """Another row's output, which is copied to `copy` for the command to change."""

    @property
    def output(self) -> str:
        _, _, rest = self.command.partition(" --output ")
        return rest.partition(" ")[0]


def reading(paths: str) -> Baseline:
    return Baseline("limit: reading the input", f"probe read {paths}")


def torch_and_reading(paths: str) -> Baseline:
    return Baseline("limit: importing PyTorch and reading the input", f"probe read_with_torch {paths}")


def network(arguments: str) -> Baseline:
    return Baseline("limit: running the network", f"probe network {arguments}")


def cosines(folder: str) -> Baseline:
    return Baseline("limit: the cosines of all pairs", f"probe cosines {folder}")


def export(formats: str, level: str = "scenes", is_new: bool = False) -> Row:
    """Of the result for one film's features."""
    options = f"--formats {formats}" if level == "scenes" else f"--formats {formats} --level {level}"
    return Row(
        f"`export {options}`",
        f"scenessl export scenes {options} --output exported",
        reading("scenes"),
        "scenes",
        is_new,
    )


def train(recipe: str, is_new: bool = False) -> Row:
    command = f"scenessl actions train --features actions/features --labels actions/labels.json --config {recipe}"
    return Row(
        f"`actions train --config {recipe}`, 300 steps",
        f"{command} --steps 300 --output {recipe}",
        ACTION_FEATURES,
        is_new=is_new,
    )


def locate(recipe: str, is_new: bool = False) -> Row:
    command = f"scenessl actions locate actions/features --model {recipe} --output located"
    return Row(f"`actions locate` with `{recipe}`", command, ACTION_FEATURES, recipe, is_new)


def function(title: str, call: str, baseline: Baseline, needs: str = "", is_new: bool = True) -> Row:
    return Row(title, f"call {call}", baseline, needs, is_new)


SCENE_DETECT = "scenedetect --quiet --input film.mp4 --output peer list-scenes"
PEER_SHOTS = Baseline("PySceneDetect", SCENE_DETECT)
PEER_IMAGES = Baseline("PySceneDetect, saving images", f"{SCENE_DETECT} save-images")
DECODING = Baseline("limit: decoding", "probe decode film.mp4")
EMBEDDING = network(f"{DINO} features/film.npz 3")
NO_INDEX = Baseline("FAISS with no index, one query", "probe faiss_search library/features")
SCIKIT_LEARN = Baseline("scikit-learn, for AP, AUC and F1 alone", "probe scikit_learn one/labels/film.txt")
ACTION_FEATURES = torch_and_reading("actions/features")
PRETRAIN = "scenessl pretrain --store movies --config smoke"

# fmt: off
SHOTS_AND_SCENES = [
    Row("`shots`", "scenessl shots film.mp4 --output shots", PEER_SHOTS),
    Row("`ingest`", "scenessl ingest film.mp4 --output store", PEER_IMAGES),
    Row("`ingest` of MovieNet", "scenessl ingest movienet --output movies", reading("movienet/240P")),
    Row("`embed`", "scenessl embed store --output features", EMBEDDING, "store"),
    Row("`embed --stride 0.25`", "scenessl embed clip.mp4 --stride 0.25 --output windows", network(f"{DINO} windows/clip.npz")),
    Row("`segment` of a video", "scenessl segment film.mp4 --output segmented", PEER_IMAGES),
    Row("`segment` of features", "scenessl segment one/features --output scenes", reading("one/features")),
    Row("`segment --head`", "scenessl segment one/features --head head --output by-head", torch_and_reading("one/features"), "head"),
    function("`Segmenter`", "segmenter film.mp4", PEER_IMAGES),
    function("`boundary_scores`", "boundary_scores one/features/film.npz", reading("one/features")),
    function("`load_encoder`", f"load_encoder {DINO}", Baseline("timm", f"probe load_with_timm {DINO}")),
]
EXPORTS = [
    export("csv chapters vtt"),
    export("youtube", is_new=True),
    export("edl"),
    export("otio"),
    export("fcpxml", is_new=True),
    export("premiere", is_new=True),
    export("html"),
    export("csv otio fcpxml premiere", "shots", is_new=True),
    Row("`export --formats thumbnails`", "scenessl export segmented --formats thumbnails --output exported", DECODING, "segmented", is_new=True),
    Row("`shots --formats clips`", "scenessl shots clip.mp4 --formats clips --output clips", Baseline("limit: encoding with x264", "probe encode clip.mp4")),
]
TRAINING = [
    Row("`pretrain --config smoke`, 100 steps", f"{PRETRAIN} --steps 100 --output run", torch_and_reading("movies"), "movies"),
    Row("`compare` of two runs", "scenessl compare run short-run --labels movienet --output compared", torch_and_reading("movies"), "run short-run", is_new=True),
    Row("`finetune`", "scenessl finetune --features labelled/features --labels labelled --output head", torch_and_reading("labelled")),
    Row("`convert`", "scenessl convert train.pkl --output converted", reading("train.pkl")),
    Row("`reproduce`, with `smoke` pretraining", "scenessl reproduce scrl --movienet movienet --pretraining smoke --finetuning head.yaml --output reproduced", torch_and_reading("movienet")),
    function("`ShotDataset`, every shot", "shot_dataset movies", Baseline("limit: importing PyTorch and decoding the pictures", "probe decode_pictures movienet/240P"), "movies"),
    function("`train_encoder`, 100 steps", "train_encoder movies 100", torch_and_reading("movies"), "movies"),
    function("`train_head`", "train_head labelled", torch_and_reading("labelled")),
    function("`load_head`, and its scores", "load_head head one/features/film.npz", torch_and_reading("one/features"), "head"),
    function("`fit`, 1,000 steps of one layer", "fit rows.npy 1000", Baseline("a plain PyTorch loop", "probe plain_loop rows.npy 1000")),
]
SEARCH = [
    Row("`index` of features", "scenessl index library/features --output index", Baseline("FAISS by hand, all in memory", "probe faiss_index library/features")),
    Row("`index`, adding one film", "scenessl index extra/features --output copy", Baseline("limit: copying the index", "probe copy index"), changes="index"),
    Row("`index` of features with subtitles", "scenessl index subtitled/features --output said", reading("subtitled"), is_new=True),
    Row("`index` of a video", "scenessl index film.mp4 --output video-index", EMBEDDING, "features", is_new=True),
    Row("`search --shot`", "scenessl search index --shot 0:1", NO_INDEX, "index"),
    Row("`search --said`", "scenessl search said --said 'w1 w2'", Baseline("scanning the text for the exact phrase", "probe scan_text subtitled/text w1 w2"), "said", is_new=True),
    Row("`search --image`", "scenessl search video-index --image picture.jpg", network(DINO), "video-index", is_new=True),
    Row("`search --clip`", "scenessl search video-index --clip clip.mp4", network(DINO), "video-index", is_new=True),
    Row("`search --text`", "scenessl search text-index --text rabbit", Baseline("transformers, to encode the text", f"probe text_with_transformers {SIGLIP}"), "text-index", is_new=True),
    Row("`reuse`, the first time", "scenessl reuse copy", DECODING, is_new=True, changes="video-index"),
    function("`open_index`", "open_index index", reading("index/index.json"), "index", is_new=False),
    function("`Searcher`, 100 queries", "searcher index 100", NO_INDEX, "index"),
]
ACTIONS = [
    Row("`actions cluster`", "scenessl actions cluster rows.npy --output clusters", reading("rows.npy")),
    Row("`actions cluster` of text", "scenessl actions cluster rows.txt --output text-clusters", reading("rows.txt")),
    train("actionformer", is_new=True),
    train("backtal"),
    train("scnn"),
    locate("actionformer", is_new=True),
    locate("backtal"),
    locate("scnn"),
    Row("`actions locate --classes`", "scenessl actions locate clip.mp4 --classes running eating --output located", network(f"{SIGLIP_IN_TIMM} windows/clip.npz 0.5"), "windows"),
    function("`twfinch`", "twfinch rows.npy", reading("rows.npy")),
    function("`train_locator`, 300 steps of ActionFormer", "train_locator actions 300", ACTION_FEATURES),
    function("`load_locator`, and its actions in the rows", "load_locator actionformer rows.npy", torch_and_reading("rows.npy"), "actionformer"),
]
SCORING = [
    Row("`evaluate shots`", "scenessl evaluate shots scenes --truth one", reading("scenes"), "scenes"),
    Row("`evaluate scenes`", "scenessl evaluate scenes scenes --truth one", SCIKIT_LEARN, "scenes"),
    Row("`evaluate retrieval` of many films", "scenessl evaluate retrieval labelled/features --truth labelled", cosines("labelled/features")),
    Row("`evaluate retrieval` of one film", "scenessl evaluate retrieval one/features --truth one", cosines("one/features")),
    Row("`evaluate detections` of many videos", "scenessl evaluate detections actions/found.json --truth actions/labels.json", reading("actions/found.json actions/labels.json")),
    Row("`evaluate detections` of one long video", "scenessl evaluate detections long/found.json --truth long/labels.json", reading("long")),
    Row("`evaluate segmentation`", "scenessl evaluate segmentation steps/predicted --truth steps/truth", reading("steps")),
    function("`score_shots`", "score_shots one/film.cuts.txt one/features/film.npz", reading("one/film.cuts.txt")),
    function("`score_scenes`", "score_scenes one/labels/film.txt", SCIKIT_LEARN),
    function("`score_retrieval`", "score_retrieval labelled", cosines("labelled/features")),
    function("`score_detections`", "score_detections actions", reading("actions/found.json actions/labels.json")),
    function("`score_segmentation`", "score_segmentation steps", reading("steps")),
]
FILES = [
    function("`read_result`", "read_result scenes/film.json", reading("scenes"), "scenes", is_new=False),
    function("`read_result`, then `write_result`", "write_result scenes/film.json", reading("scenes"), "scenes"),
    function("`read_scenes`", "read_scenes one/labels/film.txt one/features/film.npz", reading("one/labels one/features")),
    function("`read_actions`", "read_actions clusters/rows.json", reading("clusters"), "clusters", is_new=False),
    function("`read_features`", "read_features rows.npy", reading("rows.npy"), is_new=False),
]
UNTIMED = [
    Row("", f"{PRETRAIN} --steps 10 --output short-run", None, "movies"),
    Row("", f"scenessl index clip.mp4 --encoder {SIGLIP} --output text-index", None),
]
"""They make what other rows need."""
# fmt: on

GROUPS = {
    "scenes": SHOTS_AND_SCENES,
    "exports": EXPORTS,
    "training": TRAINING,
    "search": SEARCH,
    "actions": ACTIONS,
    "scoring": SCORING,
    "files": FILES,
}
