import json

from support import build, sonde


def split():
    return build("split.c", "-fno-optimize-sibling-calls")


def load(*arguments):
    report = json.loads(sonde("profile", "--json", *arguments).stdout)
    return report | {"by_name": {function["name"]: function for function in report["functions"]}}


def record(*arguments, **options):
    sonde("run", "--profile", *arguments, **options)
    return load()


def share(report, name):
    return 100 * report["by_name"].get(name, {"total": 0})["total"] / report["samples"]


def seconds(report, name):
    return report["by_name"][name]["total_time"]["avg_ns"] / 1e9
