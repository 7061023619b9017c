"""Recovers from a logged error and works on. It then tells its pid, to be killed from outside."""

import os
import sys
import time
from pathlib import Path

print("RuntimeError: CUDA error: invalid configuration argument", file=sys.stderr)
print("dropping that candidate", file=sys.stderr)
for trial in range(600):
    print(f"trial {trial}: {100 / (trial + 1):.1f} ms", flush=True)
    time.sleep(0.05)
    if trial == 10:
        Path("autotune.pid").write_text(str(os.getpid()))
