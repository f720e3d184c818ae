from scenessl.commands.embed import embed
from scenessl.commands.ingest import ingest
from scenessl.commands.segment import segment

__all__ = ["embed", "ingest", "segment"]
