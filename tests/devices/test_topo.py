import itertools
import json
from pathlib import Path

import pytest

from devices.machines import Machine, topology_xml, trouble, write
from support import call, need, shared, sonde


def topo(path, *arguments):
    return json.loads(sonde("topo", "--json", "--input", path, *arguments).stdout)


def real(name, *arguments):
    return topo(shared(f"topologies/{name}.xml"), *arguments)


def test_the_manuals_matrix():
    Path("two sockets 机器.xml").write_text(topology_xml([4, 4]))
    lines = [
        " ".join(line.split())
        for line in sonde("topo", "-i", "two sockets 机器.xml").stdout.splitlines()
    ]
    assert lines[0] == "GPU0 GPU1 GPU2 GPU3 GPU4 GPU5 GPU6 GPU7 CPU Affinity NUMA Affinity"
    assert lines[2] == "GPU1 PIX LOC PIX PIX SYS SYS SYS SYS 0 0"
    assert lines[8] == "GPU7 SYS SYS SYS SYS PIX PIX PIX LOC 1 1"


def test_dgx2():
    result = real("nvidiaDGX2")
    lines = shared("topologies/expected-nvidiaDGX2.txt").read_text().splitlines()[1:]
    for i, words in enumerate(map(str.split, lines)):
        device = result["devices"][i]
        assert [device["bus_id"][:7], *result["pcie"][i], device["cpus"], str(device["numa"])] == [
            words[0],
            *words[2:19],
            words[20],
        ]
        assert result["links"][i] == ["NV6"] * i + [None] + ["NV6"] * (15 - i)


@pytest.mark.parametrize(
    ("name", "row", "links", "adapters"),
    [
        ("power8gpudistances", "LOC NODE SYS SYS", [None, "NV2", None, None], []),
        ("24em64t-2n6c2t-pci", "LOC SYS SYS", [None] * 3, ["eth0", "eth1", "mlx4_0"]),
        (
            "eas-tioga",
            "LOC NODE SYS SYS SYS SYS SYS SYS",
            [None] + ["XGMI"] * 7,
            ["ens2", "hsi0", "hsi1", "hsi2", "hsi3"],
        ),
        ("g4dnmetal", "LOC PHB NODE NODE SYS SYS SYS SYS", [None] * 8, ["eth0", "rdmap197s0"]),
    ],
)
def test_real_machines(name, row, links, adapters):
    result = real(name)
    assert result["pcie"][0] == row.split() and result["links"][0] == links
    assert result["pcie"] == [list(column) for column in zip(*result["pcie"], strict=True)]
    assert sorted(adapter["model"] for adapter in result["adapters"]) == adapters
    need("dot")
    graph = sonde("topo", "--dot", "-i", shared(f"topologies/{name}.xml")).stdout
    assert call("dot", "-Tplain", input=graph).stdout.count("node GPU") == len(links)


def test_devices_are_in_the_vendors_order():
    result = real("eas-tioga", "--pick", 2)
    assert result["devices"][4]["bus_id"] == "0000:d1:00.0"
    assert result["pick"]["devices"] == [0, 1]
    assert result["adapters"][result["pick"]["adapter"]]["model"] == "hsi0"


@pytest.mark.parametrize("count", range(2, 7))
def test_pick_equals_an_exhaustive_search(count):
    Path("m.xml").write_text(topology_xml([1, 3, 2, 4]))
    result = topo("m.xml", "--pick", count)

    def far_pairs(chosen):
        return sum(result["pcie"][a][b] == "SYS" for a, b in itertools.combinations(chosen, 2))

    best = min(map(far_pairs, itertools.combinations(range(10), count)))
    assert far_pairs(result["pick"]["devices"]) == best


def test_this_machine_with_links_adapters_and_a_narrow_link():
    machine = Machine("nvidia")
    port = machine.bridge(None, "00:01.0", 1, 5)
    switch = machine.bridge(port, "01:00.0", 2, 5, lanes=(8, 16))
    for bus in (3, 4):
        below = machine.bridge(switch, f"02:0{bus}.0", bus)
        machine.pci(below, f"0{bus}:00.0", 0x302, "10de:20b0", "nvidia")
    for bus in (0x41, 0x81):
        below = machine.bridge(None, f"{bus - 1:x}:01.0", bus, lanes=(16, 32))
        machine.pci(below, f"{bus:x}:00.0", 0x302, "10de:20b0", "nvidia")
    machine.pci(None, "80:02.0", 0x207, "15b3:101b")
    machine.amd(0)
    machine.amd(1)
    result = json.loads(machine.sonde("topo", "--json", "--pick", 2, "--check", status=3).stdout)
    assert result["pcie"][0] == ["LOC", "PIX", "NODE", "SYS", "SYS", "SYS"]
    assert [row[i ^ 1] for i, row in enumerate(result["links"])] == (
        ["NV2"] * 2 + ["NV3"] * 2 + ["XGMI"] * 2
    )
    assert (result["devices"][3]["cpus"], result["devices"][3]["numa"]) == ("2-3", 1)
    assert result["adapters"][0]["pcie"][3] == "PHB"
    narrow = "the PCIe link of 0000:01:00.0 runs at x8 of x16"
    assert [device["narrow_link"] for device in result["devices"]] == [narrow] * 2 + [None] * 4
    assert result["pick"]["devices"] == [2, 3]
    trouble("lost-3")
    assert machine.sonde("topo", "--pick", 2).stdout.startswith("Devices: 0,1\nCPUs: 0-1\n")
    assert "of 5 usable devices" in machine.sonde("topo", "--pick", 6, status=1).stderr


def test_a_container_without_a_pci_bus():
    result = json.loads(Machine("nvidia").sonde("topo", "--json").stdout)
    assert result["pcie"][0] == ["LOC", None, None, None] and result["links"][0][1] == "NV2"


def test_files_as_people_save_them():
    xml = topology_xml([2, 1])
    write(Path(), clean=xml, saved="\ufeff\r\n" + xml.replace("\n", "\r\n\r\n"))
    assert topo("saved") == topo("clean")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda xml: xml[:900], "m.xml: "),
        (lambda xml: "", "m.xml: "),
        (lambda xml: xml.replace('"2.0"', '"3.0"'), "--export-xml-flags v2"),
        (lambda xml: xml.replace('complete_cpuset="0x00000001"', ""), "m.xml: "),
        (
            lambda xml: xml.replace("<object", '<object type="Misc">' * 99999 + "<object", 2),
            "m.xml",
        ),
    ],
)
def test_damaged_files(damage, message):
    Path("m.xml").write_text(damage(topology_xml([2, 1])))
    assert message in sonde("topo", "-i", "m.xml", status=1).stderr
