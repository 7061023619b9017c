"""Making traces, and asking sonde about them."""

import json
import os
from pathlib import Path

from support import BUILD, build, sonde


def summary(*arguments, **options):
    return json.loads(sonde("trace", "summary", "--json", *arguments, **options).stdout)


def rows(sql, *arguments):
    result = json.loads(sonde("trace", "query", "--json", sql, *arguments).stdout)
    return [tuple(row.values()) for row in result["rows"]]


def table(report, key, *fields):
    return {row["name"]: tuple(row[field] for field in fields) for row in report[key]}


def event(name, ts, dur, cat="kernel", pid=0, tid=7, **args):
    return dict(ph="X", cat=cat, name=name, pid=pid, tid=tid, ts=ts, dur=dur, args=args)


def host(name, ts, dur, cat="cpu_op", tid=50, **args):
    return event(name, ts, dur, cat, 50, tid, **args)


def write(path, events, **members):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps({"traceEvents": events, **members}))
    return path


def step():
    """Computing, a collective that half overlaps it, a gap while the host loads, and a copy."""
    return [
        host("train", 0, 1000, "user_annotation"),
        host("cudaLaunchKernel", 0, 5, "cuda_runtime", correlation=1),
        event("gemm", 10, 100, correlation=1),
        host("cudaLaunchKernel", 20, 5, "cuda_runtime", tid=51, correlation=2),
        event("ncclKernel_AllReduce", 60, 100, tid=8, correlation=2),
        host("load_batch", 200, 600),
        event("Memcpy HtoD", 900, 10, "gpu_memcpy", bytes=20000),
    ]


def opencl_program():
    # Compiled kernels are kept between tests.
    os.environ["POCL_CACHE_DIR"] = str(BUILD / "pocl")
    return build("launches.c", f"-I{BUILD}/include", f"-L{BUILD}/lib", "-lsonde", "-lOpenCL")


MSPROF = """[
{"name":"MatMul","pid":8589934592,"tid":2,"ts":"1704161511420289.011","dur":10.5,"ph":"X",
 "args":{"Task Type":"AI_CORE","connection_id":4}},
{"name":"EVENT_WAIT","pid":8589934592,"tid":2,"ts":"1704161511420300","dur":1,"ph":"X",
 "args":{"Task Type":"EVENT_WAIT"}},
{"name":"Add","pid":8589934592,"tid":2,"ts":"1704161511420310","dur":1,"ph":"X",
 "args":{"Task Type":"AI_VECTOR_CORE"}},
{"name":"Node@launch","pid":5,"tid":9,"ts":"1704161511420280.001","dur":2,"ph":"X",
 "args":{"connection_id":4}},
{"name":"Node@launch","pid":5,"tid":9,"ts":"1704161511420290","dur":2,"ph":"X"},
{"name":"f","cat":"async_npu","ph":"s","id":1704161511420290001,"pid":5,"tid":9,"ts":"1704161511420291"},
{"name":"f","cat":"async_npu","ph":"f","id":1704161511420290001,"pid":8589934592,"tid":2,"ts":"1704161511420310"},
{"name":"Computing","pid":6,"tid":0,"ts":"1704161511420289.011","dur":10.5,"ph":"X"},
{"name":"AI Core Freq","pid":7,"tid":0,"ts":"1704161511420289","ph":"C","args":{"MHz":1800}},
{"name":"process_name","pid":5,"ph":"M","args":{"name":"CANN"}},
{"name":"process_name","pid":6,"ph":"M","args":{"name":"Overlap Analysis"}},
{"name":"process_name","pid":8589934592,"ph":"M","args":{"name":"Ascend Hardware"}}]"""

OP_SUMMARY = '''\
Device_id,Stream ID,Op Name,Task Type,Task Start Time(us),Task Duration(us),Shapes,aic_mac_ratio
3,2,MatMul,AI_CORE,"1704161511420289.011\t",10.5,"""16,32;32,8""",0.75
3,4,hcom_allReduce_1,HCCL,1704161511420294.011\t,20.001,N/A,N/A
'''
