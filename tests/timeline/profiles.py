"""Small profiles in the vendors' formats. Each timeline has two runs of gemm, of 300 ns in all."""

import json
import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

ROCPROF_KERNELS = """\
"Kind","Agent_Id","Queue_Id","Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp"
"KERNEL_DISPATCH","Agent 2",1,"gemm",1,1736412345678901000,1736412345678901100
"KERNEL_DISPATCH","Agent 2",1,"gemm",2,1736412345678902000,1736412345678902200
"""
RUNS = (1000, 1100), (2000, 2200)


def database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("pragma page_size = 512;" + script)
    return Path(path)


def nsys(path):
    return database(
        path,
        """
        create table StringIds(id integer primary key, value);
        insert into StringIds values (1, 'gemm'), (2, 'cudaLaunchKernel_v7000');
        create table CUPTI_ACTIVITY_KIND_KERNEL(
            start, end, deviceId, streamId, correlationId, globalPid, demangledName);
        insert into CUPTI_ACTIVITY_KIND_KERNEL values
            (1000, 1100, 0, 7, 1, 5 << 24, 1), (2000, 2200, 0, 7, 2, 5 << 24, 1);
        create table CUPTI_ACTIVITY_KIND_RUNTIME(start, end, globalTid, correlationId, nameId);
        insert into CUPTI_ACTIVITY_KIND_RUNTIME values (900, 950, (5 << 24) + 5, 1, 2);
        """,
    )


def rocpd(path):
    return database(
        path,
        """
        create table rocpd_kernel_dispatch(start, end, stack_id);
        insert into rocpd_kernel_dispatch values (1000, 1100, 1), (2000, 2200, 2);
        create view kernels as select 'gemm' as name, 5 as pid, 0 as agent_type_index,
            1 as stream_id, 1 as queue_id, * from rocpd_kernel_dispatch;
        """,
    )


def rocprof_json():
    info = {"kernel_id": 9, "agent_id": {"handle": 4}, "queue_id": {"handle": 1}}
    tool = {
        "metadata": {"pid": 5},
        "agents": [{"type": 2, "id": {"handle": 4}, "logical_node_type_id": 0}],
        "kernel_symbols": [{"kernel_id": 9, "formatted_kernel_name": "gemm"}],
        "buffer_records": {
            "kernel_dispatch": [
                {"start_timestamp": start, "end_timestamp": end, "dispatch_info": info}
                for start, end in RUNS
            ]
        },
    }
    return json.dumps({"rocprofiler-sdk-tool": [tool]}).encode()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Protobuf's wire format, of (number, value) pairs."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += varint(number << 3), varint(value)
        else:
            content = value.encode() if isinstance(value, str) else value
            parts += varint(number << 3 | 2), varint(len(content)), content
    return b"".join(parts)


def xplane():
    events = [message((1, 1), (2, start * 1000), (3, (end - start) * 1000)) for start, end in RUNS]
    line = message((1, 7), (2, "Stream #7(Compute)"), *((4, event) for event in events))
    derived = message((1, 8), (2, "XLA Ops"), (4, events[0]))
    name = message((1, 1), (2, message((1, 1), (2, "gemm"))))
    return message((1, message((1, 1), (2, "/device:GPU:0"), (3, line), (3, derived), (4, name))))


def perfetto():
    begin = message((9, 1), (11, 3), (22, "kernel_dispatch"), (23, "gemm"))
    packets = [message((60, message((1, 3), (2, "COMPUTE Agent [2] Queue [0]"))))]
    for start, end in RUNS:
        packets.append(message((8, start), (10, 1), (11, begin)))
        packets.append(message((8, end), (10, 1), (11, message((9, 2), (11, 3)))))
    return message(*((1, packet) for packet in packets))


def snapshot():
    """Half of 8 MiB is held by one line, with a free block between each two of its blocks."""
    frames = [{"filename": "/job/train.py", "line": 7, "name": "keep"}]
    held = {"size": 1 << 20, "state": "active_allocated", "frames": frames}
    blocks = [held, {"size": 1 << 20, "state": "inactive", "frames": []}] * 4
    segment = {"device": 0, "total_size": 8 << 20, "allocated_size": 4 << 20, "blocks": blocks}
    return pickle.dumps({"segments": [segment], "device_traces": [[{"action": "oom", "size": 9}]]})


def communication():
    """communication.json, and a matrix in which the link to rank 3 is ten times as slow."""
    times = {"Elapse Time(ms)": 9, "Transit Time(ms)": 2, "Wait Time(ms)": 3}
    sizes = {"HCCS": {"Transit Size(MB)": 8}}
    call = {"Communication Time Info": times, "Communication Bandwidth Info": sizes}
    links = {
        f"0-{to}": {"Transport Type": "HCCS", "Transit Size(MB)": 8, "Transit Time(ms)": time}
        for to, time in ((1, 1), (2, 1), (3, 10))
    }
    return (
        json.dumps({"step1": {"p2p": {}, "collective": collective}}).encode()
        for collective in ({"hcom_allReduce__1_0_1@7": call}, {"allreduce-total@7": links})
    )
