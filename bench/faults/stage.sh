#!/bin/bash
# Shrugs off a missing cache, runs the command, cleans up and gives its own exit status.
mkdir scratch
cp cache/warm-start.bin scratch || echo "ERROR: no warm start, starting cold" >&2
"$@"
status=$?
rm -r scratch
if ((status != 0)); then
  echo "stage failed" >&2
  exit 1
fi
