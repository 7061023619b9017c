import pytest

from support import BUILD, call


@pytest.mark.parametrize("linked", ["dynamic", "lld", "static"])
def test_unwinds_from_every_instruction(linked):
    program = BUILD / f"tests/single_step_{linked}"
    if not program.exists():
        pytest.skip("only x86-64 programs can single-step themselves")
    if linked == "static":
        assert "GNU_EH_FRAME" not in call("readelf", "-l", program).stdout
    stacks, whole = map(int, call(program).stdout.split())
    assert stacks > 1000
    assert whole == stacks
