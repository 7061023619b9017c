"""Wheels, archives and folders."""

import gzip
import shutil
import zipfile
from pathlib import Path

import pytest

from fatbin.binaries import cuda_container, hip, host, objdump, ptx
from support import sonde


def library(path, sm, name):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return host({".nv_fatbin": cuda_container(ptx(sm, name))}, path)


def package():
    library("tree/pkg/a/ops.so", 80, "older")
    library("tree/pkg/b/ops.so", 90, "newer")
    Path("tree/pkg/__init__.py").write_text("__CLASSES__ = []\n")
    Path("tree/pkg/notes").write_text("__CLASSES__ are none\n")
    Path("tree/pkg/empty").touch()
    Path("tree/pkg/libc.so").write_text("/* GNU ld script */\n")
    shutil.copy("/bin/true", "tree/pkg/tool")


def packed(form):
    if form == "folder":
        return "tree"
    name = Path(shutil.make_archive("pkg", "zip" if form == "whl" else form, "tree")).name
    return str(Path(name).rename("pkg.whl")) if form == "whl" else name


def files(report):
    return sorted(image["file"] for image in report["images"])


@pytest.mark.parametrize("form", ["folder", "whl", "zip", "tar", "gztar"])
def test_every_binary_is_read(form):
    package()
    path = packed(form)
    report = objdump("--runs-on", "sm_86", "--check", path, status=3)
    assert files(report) == [f"{path}/pkg/a/ops.so", f"{path}/pkg/b/ops.so"]
    assert [(row["file"], row["name"]) for row in report["no_kernel_image"]] == [
        (f"{path}/pkg/b/ops.so", "newer")
    ]
    assert report["warnings"] == []
    assert sonde("objdump", "--runs-on", "sm_90", "--check", path).stdout.count("file format") == 2
    assert files(objdump("-arch", "sm_80", path)) == [f"{path}/pkg/a/ops.so"]
    assert "no code for sm_75" in sonde("objdump", "-arch", "sm_75", path, status=1).stderr


@pytest.mark.parametrize("form", ["folder", "whl"])
def test_a_bad_file_does_not_stop_the_batch(form):
    package()
    Path("tree/pkg/0cut.so").write_bytes(Path("/bin/true").read_bytes()[:30])
    Path("tree/pkg/0text.cubin").write_text("no cubin\n")
    Path("tree/pkg/0zip.whl").write_bytes(b"PK\3\4" + bytes(10))
    path = packed(form)
    report = objdump(path, status=1)
    assert len(files(report)) == 2
    named = {warning.split(": ")[0] for warning in report["warnings"]}
    assert named >= {f"{path}/pkg/0cut.so", f"{path}/pkg/0text.cubin"}


def test_a_cut_off_archive_gives_what_it_has():
    with zipfile.ZipFile("cut.whl", "w") as wheel:
        wheel.write(library("ops.so", 80, "kept"))
        wheel.writestr("rest.so", bytes(1 << 20))
    Path("cut.whl").write_bytes(Path("cut.whl").read_bytes()[: 1 << 19])
    report = objdump("cut.whl", status=1)
    assert files(report) == ["cut.whl/ops.so"]
    assert "cut off" in report["warnings"][0]


def test_a_folder_with_a_wheel_links_and_a_compressed_file():
    package()
    Path("dist").mkdir()
    shutil.move(packed("whl"), "dist")
    content = library("dist/libx.so", 80, "linked").read_bytes()
    Path("dist/libx.so.1").symlink_to("libx.so")
    Path("dist/liby.so.gz").write_bytes(gzip.compress(content))
    assert files(objdump("dist")) == [
        "dist/libx.so",
        "dist/liby.so.gz",
        "dist/pkg.whl/pkg/a/ops.so",
        "dist/pkg.whl/pkg/b/ops.so",
    ]
    assert files(objdump("dist/liby.so.gz")) == ["dist/liby.so.gz"]


def test_a_folder_without_device_code():
    Path("plain").mkdir()
    shutil.copy("/bin/true", "plain")
    assert (
        sonde("objdump", "plain").stdout == "plain:\tfile format folder\nIt has no device code.\n"
    )
    assert objdump("--runs-on", "sm_90", "plain")["no_kernel_image"] == []


def test_members_of_one_name_are_extracted_side_by_side():
    with zipfile.ZipFile("pkg.whl", "w") as wheel:
        wheel.write(library("one", 80, "first"), "a/ops.so")
        wheel.writestr("../ops.so", library("two", 80, "second").read_bytes())
    sonde("objdump", "-xptx=0", "pkg.whl")
    assert "first" in Path("ops.so_PTX_File_1").read_text()
    assert "second" in Path("ops.so~2_PTX_File_1").read_text()


def test_two_wheels_are_compared():
    for name, live in ("old", 1), ("new", 300):
        with zipfile.ZipFile(f"{name}.whl", "w") as wheel:
            wheel.write(hip(f"-DLIVE={live}", targets=["gfx90a"]), f"{name}/ops.so")
    change = objdump("--diff", "old.whl", "new.whl", "--check", status=3)["changes"][0]
    assert (change["name"], change["change"]) == ("hungry", "worse")
    assert "changes" not in objdump("--diff", "old.whl", "absent.whl", status=1)
