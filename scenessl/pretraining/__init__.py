"""Self-supervised pretraining of a shot encoder: the whole method, and its parts for a loop of your own."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported when it is first used, since most need PyTorch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
