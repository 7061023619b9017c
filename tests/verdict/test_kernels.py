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


def test_the_rank_whose_kernel_never_ends_holds_up_the_others():
    job = opencl_job("-DWITH_MPI", compiler="mpicc")
    sonde("run", "-o", "warm", opencl_job())
    command = "mpirun", "--oversubscribe", "-n", "1", job, ":", "-n", "1", job, "loop"
    assert "never finished" in words(sonde("run", "--timeout", "5", *command, status=124))
    assert [report()[key] for key in ("rank", "confidence")] == [1, "likely"]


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


def test_launches_through_one_helper_are_told_apart_by_their_callers():
    text = words(sonde("run", cuda_job(), "helper", status=1))
    for mark in "first", "second":
        assert f"{at('faulty.cu', 'helper')}, called from main at {at('faulty.cu', mark)}" in text


def test_thousands_of_later_launches_do_not_take_the_blame():
    text = words(sonde("run", cuda_job(), "many", status=1))
    assert "more than 4097 launches" in text and at("faulty.cu", "bad") in text
    assert line_of_cause() is None
    text = words(sonde("run", opencl_job(), "store", "many", status=139))
    assert "crashed with SIGSEGV in _pocl_kernel_scatter" in text and "launched that" not in text


def test_in_a_queue_without_order_the_oldest_launch_is_not_blamed():
    text = words(sonde("run", opencl_job(), "store", "unordered", status=139))
    assert "launched that kernel, scatter, in one of" in text and at("queued.c", "bad") in text


def test_any_call_that_waits_brings_the_fault():
    assert "from cudaFree in main" in words(sonde("run", cuda_job(), "free", status=1))


def test_a_fault_that_a_reset_has_mended_is_not_the_cause():
    sonde("run", cuda_job(), "reset", status=134)
    assert report()["findings"][0]["kind"] == "aborted"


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


def shared_object(name, source, *flags):
    Path(f"{name}.c").write_text(source)
    call("gcc", "-O2", "-shared", "-fPIC", f"{name}.c", *flags, "-Wl,-rpath=$ORIGIN", "-o", name)


def test_a_program_that_looks_for_a_runtime_finds_none():
    names = "cudaSetDevice", "cuLaunchKernel", "hipLaunchKernel", "rtSetDevice"
    code = f"import ctypes; print([n for n in {names} if hasattr(ctypes.CDLL(None), n)])"
    assert sonde("run", "/usr/bin/python3", "-c", code).stdout == "[]\n"
    Path("weak.c").write_text(
        "int cudaSetDevice(int) __attribute__((weak));\nint main() { return cudaSetDevice != 0; }"
    )
    call("gcc", "weak.c", "-o", "weak")
    sonde("run", "./weak")


def test_each_of_two_runtimes_gets_its_own_calls():
    """The plugins end in a jump, so their callers cannot be told from the stack."""
    for major in 12, 13:
        runtime = f"libcudart.so.{major}"
        Path("map").write_text(runtime + " { global: *; };")
        source = f"int cudaDeviceSynchronize() {{ return {major}; }}"
        shared_object(runtime, source, f"-Wl,-soname={runtime},--version-script=map")
        source = "int cudaDeviceSynchronize(); int ask() { return cudaDeviceSynchronize(); }"
        shared_object(f"plugin{major}", source, runtime)
    code = "import ctypes; print([ctypes.CDLL(f'./plugin{n}').ask() for n in (12, 13, 12)])"
    assert sonde("run", "/usr/bin/python3", "-c", code).stdout == "[12, 13, 12]\n"


def test_another_librarys_functions_with_ascends_names_are_left_alone():
    declarations = "double rtSetDevice(int n, double x)", "long rtFunctionRegister(long n)"
    bodies = "{ return n * x; }", "{ return n << 40; }"
    shared_object("libown.so", "".join(map("".join, zip(declarations, bodies, strict=True))))
    check = "rtSetDevice(2, 1.5) != 3 || rtFunctionRegister(1) != 1L << 40"
    Path("own.c").write_text(";".join(declarations) + f"; int main() {{ return {check}; }}")
    call("gcc", "own.c", "./libown.so", "-o", "own")
    sonde("run", "./own")


@pytest.mark.parametrize(
    "library, version",
    [("/usr/local/cuda/lib64/libcudart.so.13", "libcudart.so.13"), ("libamdhip64.so.5", "hip_")],
)
def test_each_wrapper_has_the_version_of_the_real_function(library, version):
    path = Path(call("gcc", f"-print-file-name={library}").stdout.strip())
    if not path.exists():
        pytest.skip(f"{library} is not installed")

    def symbols(file):
        lines = call("nm", "-D", "--defined-only", file).stdout.replace("@@", "@").splitlines()
        return {line.split()[-1] for line in lines if "@" + version in line}

    wrappers = symbols(BUILD / "lib/libsonde_launches.so")
    assert len(wrappers) > 20 and wrappers - symbols(path) == set()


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
    record.write_bytes(record.read_bytes()[:2000])
    text = words(sonde("report", status=None))
    assert f"{record.name}: cut off at offset 2000" in text and "Verdict: error" in text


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
