"""Programs that launch kernels: on PoCL, and on stand-ins for CUDA's and Ascend's runtimes."""

import os

import pytest

from support import BUILD, PROGRAMS, build


def opencl_job(*flags, **options):
    os.environ["POCL_CACHE_DIR"] = str(BUILD / "pocl")
    return build("queued.c", *flags, "-lOpenCL", **options)


def cuda_job(*flags):
    fake = BUILD / "tests/libcudart_fake.so"
    if not fake.exists():
        pytest.skip("CUDA is not installed")
    linking = "-cudart=none", "-cudadevrt=none", f"-L{fake.parent}", "-lcudart_fake"
    return build(
        "faulty.cu", "-g", *flags, *linking, f"-Xlinker=-rpath={fake.parent}", compiler="nvcc"
    )


def ascend_job():
    """Python loads the runtime privately, as it does for torch_npu."""
    folder = BUILD / "tests/ascend"
    linking = f"-L{folder}", "-lruntime", f"-Wl,-rpath={folder}"
    operators = build("operators.c", "-g0", "-shared", "-fPIC", *linking)
    return "/usr/bin/python3", PROGRAMS / "operators.py", operators
