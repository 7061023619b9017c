"""Takes a file lock that the script which started it already holds."""

import fcntl

print("merging results", flush=True)
with open("results.lock", "w") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)  # @lock
    print("merged")
