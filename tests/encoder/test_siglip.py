import numpy as np
import pytest
import torch

import scenessl
from scenessl.runtime.images import decode_jpeg, resize
from scenessl.store.frames import FrameStore


def test_words_score_shots_as_the_whole_model_would(tmp_path, video, siglip):
    from transformers import SiglipModel

    model = SiglipModel.from_pretrained(siglip)
    scenessl.ingest(video, tmp_path / "store")
    scenessl.embed(tmp_path / "store", tmp_path / "features", siglip, "fp32")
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
