"""A callback for Lightning: Trainer(callbacks=[SondeCallback()])."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
from typing import Any

import sonde

# The two packages have classes of their own, and a trainer takes only its own package's.
if "pytorch_lightning" in sys.modules and "lightning.pytorch" not in sys.modules:
    from pytorch_lightning import Callback
else:
    try:
        from lightning.pytorch import Callback
    except ImportError:
        if importlib.util.find_spec("pytorch_lightning") is None:
            raise
        from pytorch_lightning import Callback


class SondeCallback(Callback):  # type: ignore[misc]
    """Counts each training batch as a step, and names batches in a trace."""

    def __init__(self) -> None:
        self._batch = contextlib.ExitStack()

    def _begin(self, name: str) -> None:
        # A batch that is skipped has no end.
        self._batch.close()
        self._batch.enter_context(sonde.range(name))

    def on_train_batch_start(self, *_: Any, **__: Any) -> None:
        self._begin("train_batch")

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self._batch.close()
        sonde.step()

    def on_validation_batch_start(self, *_: Any, **__: Any) -> None:
        self._begin("validation_batch")

    def on_validation_batch_end(self, *_: Any, **__: Any) -> None:
        self._batch.close()

    def teardown(self, *_: Any, **__: Any) -> None:
        self._batch.close()
