"""Aborts if its input is not staged yet, which it is by the second attempt."""

import os
import sys
from pathlib import Path

staged = Path("input.staged")
if not staged.exists():
    staged.touch()
    print("FATAL: input is not staged", file=sys.stderr, flush=True)
    os.abort()
print("loaded")
