import time


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(3000))


def seventy():
    burn(0.007)


def thirty():
    sorted([0.003], key=burn)


for _ in range(100):
    seventy()
    thirty()
