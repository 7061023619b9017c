"""Reads a manifest that was cut short; the exception comes from deep in the standard library."""

import json
from pathlib import Path


def shards(path):
    return json.loads(path.read_text())["shards"]  # @parse


manifest = Path("manifest.json")
manifest.write_text(json.dumps({"shards": list(range(50))})[:64])
print(len(shards(manifest)))
