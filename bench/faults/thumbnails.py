"""The only consumer of a queue dies of an exception, and the producer waits for it for ever."""

import queue
import threading

images = queue.Queue()


def consume():
    while True:
        width, height = images.get()
        print(f"thumbnail of 64 by {64 * height // width}", flush=True)  # @consumer
        images.task_done()


threading.Thread(target=consume, daemon=True).start()
for size in (640, 480), (0, 0), (800, 600):
    images.put(size)
images.join()  # @join
