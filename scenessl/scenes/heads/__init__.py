"""The built-in boundary heads. Importing this registers them."""

from scenessl.scenes.heads import bilstm, mlp, relational, transformer

__all__ = ["bilstm", "mlp", "relational", "transformer"]
