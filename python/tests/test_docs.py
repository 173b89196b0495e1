"""Runs the worked example, and the Python blocks of the README and the manual."""

import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_blocks(page, script):
    text = (ROOT / page).read_text()
    blocks = re.findall(r"(?<!-->\n)^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    script("".join(blocks))


def test_worked_example(script):
    printed = script((ROOT / "examples/python/fit_clusters.py").read_text())
    assert "the best size is 2.0" in printed
    assert os.listdir() == ["wp.png"]
