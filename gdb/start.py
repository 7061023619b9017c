"""Loads the extension into GDB. `sonde gdb` does this, and so can `source` in any GDB."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
sys.dont_write_bytecode = True

from sonde_gdb import commands  # noqa: E402

commands.install()
