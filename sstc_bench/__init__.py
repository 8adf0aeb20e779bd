"""Significance-tested benchmarks of semi-supervised text classification."""

import lazy_loader

__version__ = "0.4.0"

# __init__.pyi lists the public names. Each is imported on first use, so that `--help` starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
