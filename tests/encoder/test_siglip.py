import numpy as np
import pytest
import torch

import scenessl
from scenessl.core.images import decode_jpeg, resize
from scenessl.store.frames import FrameStore


def test_words_score_shots_as_the_whole_model_would(tmp_path, video):
    """With a tiny SigLIP of random weights."""
    import tokenizers
    import transformers

    torch.manual_seed(0)
    tower = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.SiglipConfig(
        text_config=tower | {"vocab_size": 4, "max_position_embeddings": 6},
        vision_config=tower | {"image_size": 32, "patch_size": 8},
    )
    (model := transformers.SiglipModel(config).eval()).save_pretrained(tmp_path / "model")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "_": 1, "red": 2, "hill": 3}, "?"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="_").save_pretrained(tmp_path / "model")

    scenessl.ingest(video, tmp_path / "store")
    scenessl.embed(tmp_path / "store", tmp_path / "features", tmp_path / "model", "fp32")
    scenessl.index(tmp_path / "features", output=tmp_path / "index")
    hits = sorted(scenessl.search(tmp_path / "index", text="Red hill"), key=lambda hit: hit.shot)

    jpegs = FrameStore(tmp_path / "store").shards()[0].jpegs(0, 3)
    pixels = torch.tensor(np.array([resize(decode_jpeg(jpeg), 32, 32) for shot in jpegs for jpeg in shot]))
    with torch.no_grad():
        outputs = model(torch.tensor([[2, 3, 1, 1, 1, 1]]), pixels.permute(0, 3, 1, 2) / 127.5 - 1)
    shots = outputs.vision_model_output.pooler_output.view(3, 3, -1).mean(dim=1)
    assert [hit.score for hit in hits] == pytest.approx(
        torch.cosine_similarity(shots, outputs.text_embeds).tolist(), abs=1e-4
    )
