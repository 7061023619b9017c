"""Runs the C++ unit tests, so that one command counts all tests."""

import re

from support import BUILD, call


def test_cpp_units():
    assert re.search(r"\[  PASSED  \] [1-9]", call(BUILD / "tests/unit_tests").stdout)
