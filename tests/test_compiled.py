import re

import pytest
from studies import ROOT

from driftlab.support.compiled import specialise
from driftlab.support.errors import SetupError

TEMPLATE = """
from numba import njit

@njit(cache=True)
def twice(x):
    return 2 * x
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """The kernel, as a new process would get it."""
    monkeypatch.setenv("DRIFTLAB_CACHE", str(tmp_path / "cache"))
    (template := tmp_path / "template.py").write_text(TEMPLATE)
    return lambda: specialise.__wrapped__(template).twice


def flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize("damage", [flipped, lambda content: content[:50], lambda content: b""])
def test_a_damaged_cache_is_rebuilt(load, tmp_path, damage):
    assert load()(3) == 6
    for file in (tmp_path / "cache").rglob("*.*"):
        file.write_bytes(damage(file.read_bytes()))
    rebuilt = load()
    assert rebuilt(3) == 6
    assert not rebuilt.stats.cache_hits
    reused = load()
    assert (reused(3), reused(0.25)) == (6, 0.5)
    assert reused.stats.cache_hits.total() == 1


def test_a_cache_that_cannot_be_written_names_the_variable(load, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    with pytest.raises(SetupError, match="set DRIFTLAB_CACHE"):
        load()


def test_no_kernel_is_cached_beside_its_source():
    sources = {path: path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py")}
    templates = [path for path, text in sources.items() if "cache=True" in text]
    assert templates
    for path in templates:
        imported = rf"^\s*(from|import) \S*{path.parent.name}(\.| import ){path.stem}\b"
        assert not any(re.search(imported, text, re.MULTILINE) for text in sources.values())
