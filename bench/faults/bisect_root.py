"""Bisects to a tolerance that is finer than a float can be."""


def root(square):
    low, high = 0.0, square
    while high - low > 1e-20:  # @loop
        middle = (low + high) / 2  # @loop
        low, high = (middle, high) if middle * middle < square else (low, middle)  # @loop
    return low


print("calibrating", flush=True)
print(root(2e6))
