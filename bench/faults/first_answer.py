"""Healthy: races three searches, and ends the two that lose with SIGTERM and SIGKILL."""

import multiprocessing
import time


def search(seconds, answers):
    time.sleep(seconds)
    answers.put(seconds)


if __name__ == "__main__":
    answers = multiprocessing.Queue()
    racers = [multiprocessing.Process(target=search, args=(s, answers)) for s in (0.2, 90, 90)]
    for racer in racers:
        racer.start()
    answers.get()
    racers[1].terminate()
    racers[2].kill()
    for racer in racers:
        racer.join()
    print("exit codes", [racer.exitcode for racer in racers])
