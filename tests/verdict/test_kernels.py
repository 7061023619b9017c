"""A fault or a hang on a device leads to the kernel, and to the line that launched it."""

import json
from pathlib import Path

import pytest

from stacks.gpu_cores import gpu_core
from support import BUILD, build, call, marked_line, sonde
from verdict.devices import ascend_job, cuda_job, opencl_job


def report(*arguments):
    return json.loads(sonde("report", "--json", *arguments).stdout)


def line_of_cause():
    return report()["findings"][0]["line"]


def words(result):
    return " ".join((result.stdout + result.stderr).split())


def at(source, mark):
    return f"{source}:{marked_line(source, mark)}"


def test_a_crash_in_an_opencl_kernel_names_which_of_its_launches_it_is():
    text = words(sonde("run", opencl_job(), "store", status=139))
    assert f"launched that kernel, scatter, from main at {at('queued.c', 'bad')}." in text
    assert "at the kernel's launch" in text and "libsonde" not in text


@pytest.mark.parametrize("options", [(), ("--trace",)])
def test_an_endless_opencl_kernel_is_told_from_those_before_and_behind_it(options):
    sonde("run", "-o", "warm", opencl_job())
    text = words(sonde("run", *options, "--timeout", "3", opencl_job(), "loop", status=124))
    assert f"from main at {at('queued.c', 'bad')}, which never finished" in text
    assert text.count("never finished") == 1 and "libsonde" not in text


def test_a_healthy_job_is_told_nothing_and_only_who_launches_has_a_file():
    result = sonde("run", "sh", "-c", f"{opencl_job()}; true")
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert len(list(Path("sonde.data").glob("*.launches"))) == 1
    assert (report()["outcome"], report()["confidence"]) == ("ok", "certain")
    sonde("run", "--no-launches", "-o", "off", opencl_job())
    assert not list(Path("off").glob("*.launches"))


@pytest.mark.parametrize("mode, variables", [("one", {}), ("several", {"CUDA_LAUNCH_BLOCKING": 1})])
def test_cudas_error_leads_to_the_only_unfinished_launch(mode, variables):
    text = words(sonde("run", cuda_job(), mode, env=variables, status=1))
    assert "in kernel grid::scatter<int>: cudaErrorIllegalAddress, code 700" in text
    assert f"launched from main at {at('faulty.cu', 'bad')}, is the only one" in text
    assert f"cudaDeviceSynchronize in main at {at('faulty.cu', 'wait')}" in text or variables
    verdict = report()
    assert (verdict["outcome"], verdict["confidence"]) == ("crash", "likely")
    assert line_of_cause() == marked_line("faulty.cu", "bad")


@pytest.mark.parametrize("flags", [("-O3",), ("-O3", "-Xcompiler=-fno-inline")])
def test_the_compilers_stubs_are_not_the_launchs_place(flags):
    assert "stub" not in words(sonde("run", cuda_job(*flags), status=1))
    assert line_of_cause() == marked_line("faulty.cu", "bad")


def test_among_several_unfinished_launches_none_is_blamed():
    text = words(sonde("run", cuda_job(), "several", status=1))
    assert (
        "2 launches that no wait had shown to be finished: "
        f"fill from main at {at('faulty.cu', 'before')}; "
        f"grid::scatter<int> from main at {at('faulty.cu', 'bad')}"
    ) in text
    assert line_of_cause() is None


def test_an_assertions_text_chooses_among_them():
    text = words(
        sonde("run", "--log", cuda_job(), "several", env={"FAKE_CUDA_ERROR": 710}, status=1)
    )
    assert f"That kernel was launched from main at {at('faulty.cu', 'bad')}" in text
    assert "Assertion `index < 16` failed" in words(sonde("report"))


def test_an_error_of_the_memory_is_not_the_codes():
    text = words(sonde("run", cuda_job(), env={"FAKE_CUDA_ERROR": 214}, status=1))
    assert "Take that node out of service" in text and "Mend" not in text


def test_an_error_that_is_no_fault_is_left_to_the_program():
    assert "fault" not in words(
        sonde("run", cuda_job(), env={"FAKE_CUDA_ERROR": 9}, status=1)
    ).replace("faulty", "")


def test_a_fault_that_the_program_ignores_is_still_told():
    assert "Its results may be wrong" in words(sonde("run", cuda_job(), "careless"))
    assert report()["outcome"] == "ok"


def test_a_wait_for_cuda_lists_what_it_may_be_for():
    arguments = "run", "--timeout", "2", cuda_job(), "several"
    text = words(sonde(*arguments, env={"FAKE_CUDA_ERROR": 999}, status=124))
    assert f"in cudaDeviceSynchronize, called from main at {at('faulty.cu', 'wait')}" in text
    assert "had 2 launches that no wait had shown to be finished" in text


def test_the_real_runtime_answers_as_it_does_without_sonde():
    program = build("faulty.cu", "-g", "-cudart=shared", compiler="nvcc")
    folder = {"LD_LIBRARY_PATH": "/usr/local/cuda/lib64"}
    alone = call(program, "healthy", env=folder, status=None)
    assert alone.stdout.startswith("cuda")
    assert (
        sonde("run", program, "healthy", env=folder, status=alone.returncode).stdout == alone.stdout
    )


def test_a_wrapper_without_a_runtime_fails_cleanly():
    code = "import ctypes; print(ctypes.CDLL(None).cudaDeviceSynchronize())"
    assert sonde("run", "/usr/bin/python3", "-c", code).stdout == "801\n"


def test_ascends_callback_gives_the_rank_the_kernel_and_the_line_of_python():
    ranks = 'for r in 0 1 2; do RANK=$r WORLD_SIZE=3 "$@" 1 & done; wait; exit 1'
    result = sonde("run", "sh", "-c", ranks, "sh", *ascend_job(), status=1)
    assert result.stdout == "own callback: 507035\n"
    text = words(result)
    assert "in kernel GatherV2_91ab: ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, code 507035" in text
    assert f"launched from embed at {at('operators.py', 'bad')}" in text
    assert at("operators.py", "embed") in text
    verdict = report()
    assert (verdict["rank"], verdict["confidence"]) == (1, "certain")


def test_an_old_ascend_runtime_still_leaves_the_unfinished_launches():
    text = words(sonde("run", *ascend_job(), "0", env={"FAKE_OLD_RUNTIME": 1}, status=1))
    assert "It had 6 launches" in text and "a call of rtKernelLaunchWithHandleV2 from" in text


def test_the_launch_is_named_after_the_program_is_gone():
    call("cp", cuda_job(), "job")
    sonde("run", "./job", status=1)
    Path("job").unlink()
    assert line_of_cause() == marked_line("faulty.cu", "bad")


def test_without_room_for_the_record_the_job_goes_on():
    script = f"ulimit -f 64; exec {cuda_job()} healthy"
    assert sonde("run", "sh", "-c", script).stdout == "done\n"
    assert not list(Path("sonde.data").glob("*.launches"))


def test_a_damaged_record_is_named_and_the_rest_is_judged():
    sonde("run", cuda_job(), status=1)
    (record,) = Path("sonde.data").glob("*.launches")
    record.write_bytes(record.read_bytes()[:1000])
    text = words(sonde("report", status=None))
    assert f"{record.name}: cut off at offset 1000" in text and "Verdict: error" in text


def test_a_gpus_core_dump_joins_the_line_inside_the_kernel_to_its_launch():
    sonde("run", cuda_job(), "several", env={"RANK": 2, "WORLD_SIZE": 4}, status=1)
    (record,) = Path("sonde.data").glob("*.launches")
    host, pid, _ = record.stem.rsplit("-", 2)
    gpu_core(f"sonde.data/core_{int(record.stat().st_mtime) - 1}_{host}_{pid}.nvcudmp")
    text = words(sonde("report"))
    assert f"in kernel grid::scatter<int>, in put at {at('faulty.cu', 'store')}: an illegal" in text
    assert (
        f"launched that kernel, grid::scatter<int>, from main at {at('faulty.cu', 'bad')}" in text
    )
    verdict = report()
    assert (verdict["rank"], line_of_cause()) == (2, marked_line("faulty.cu", "store"))


def test_device_core_asks_the_driver_for_a_small_dump_in_the_run_folder():
    variables = sonde("run", "--device-core", "env").stdout
    assert f"CUDA_COREDUMP_FILE={Path.cwd()}/sonde.data/core_%t_%h_%p.nvcudmp\n" in variables
    assert "skip_global_memory" in variables and "CUDA_COREDUMP" not in sonde("run", "env").stdout


def test_the_library_needs_only_libc():
    needed = call("readelf", "-d", BUILD / "lib/libsonde_launches.so").stdout
    assert "libstdc++" not in needed and "libc.so" in needed
