"""Making traces, and asking sonde about them."""

import json
import os
from pathlib import Path

from support import BUILD, ROOT, build, sonde


def summary(*arguments, **options):
    return json.loads(sonde("trace", "summary", "--json", *arguments, **options).stdout)


def detail(*arguments):
    return json.loads(sonde("trace", "detail", "--json", *arguments).stdout)


def columns(launch):
    every = [column for table in launch["tables"] for column in table["columns"]]
    return {(column["name"], column["unit"]): column["values"] for column in every}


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
    # A build with sanitizers has no static libraries.
    library = BUILD / "lib/libsonde.a"
    api = library if library.exists() else ROOT / "src/swlu/trace_api.c"
    return build("launches.c", f"-I{ROOT}/include", api, "-lOpenCL")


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

CORE_TABLES = {
    "OpBasicInfo.csv": """\
Op Name,Op Type,Task Duration(us),Block Dim,Device Id,Pid,Current Freq,Rated Freq,
Fused,mix,101.0,2,3,77,1800,1800,
""",
    "PipeUtilization.csv": """\
block_id,sub_block_id,aic_time(us),aic_cube_time(us),aic_cube_ratio,aic_mte1_time(us),\
aic_mte2_time(us),aiv_time(us),aiv_vec_time(us),aiv_vec_ratio,aiv_mte2_time(us),
0,cube0,100,80,0.8,20,30,NA,NA,NA,NA,
0,vector0,NA,NA,NA,NA,NA,20,10,0.1,5,
1,vector0,NA,NA,NA,NA,NA,60,30,0.3,9,
""",
    "Memory.csv": """\
block_id,sub_block_id,read_main_memory_datas(KB),write_main_memory_datas(KB),
0,cube0,4,1,
0,vector0,2,0.5,
1,vector0,1,0.5,
""",
    "ResourceConflictRatio.csv": """\
block_id,sub_block_id,aiv_vec_bank_cflt_ratio,aiv_vec_bankgroup_cflt_ratio,
0,cube0,NA,NA,
0,vector0,0.125,0.125,
1,vector0,0,0,
""",
}
