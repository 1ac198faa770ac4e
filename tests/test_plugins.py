"""Plug-ins that are packages, get edited, hang, wander off or are interrupted."""

import os
import signal
import subprocess
import sys
import time

import pytest
from studies import LINE, ROOT

from driftlab.study.folder import layout
from driftlab.support.errors import SetupError


def doing(*lines):
    """The plug-in LINE, which first runs `lines`."""
    body = "".join(f"    {line}\n" for line in lines)
    return "import os, signal, sys, time\n" + LINE.replace("    return", f"{body}    return")


def stored_fits(study):
    return list(study.root.glob(layout.output("fit", "*")))


@pytest.fixture
def alone(study, monkeypatch):
    """A study without estimators, whose plug-ins' imports are forgotten afterwards."""
    study.config["estimators"] = {}
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield study
    for name in list(sys.modules):
        if name.startswith("lab_"):
            del sys.modules[name]


PACKAGE = {
    "lab_kit/__init__.py": "from .est import fit",
    "lab_kit/est.py": "from . import helper\nimport lab_kit.deep.tool, lab_util" + LINE,
    "lab_kit/helper.py": "A = 1",
    "lab_kit/late.py": "B = 1",
    "lab_kit/deep/tool.py": "C = 1",
    "lab_kit/draft.py": "def unfinished(",
    "lab_util.py": "import importlib\nimportlib.import_module('lab_more')",
    "lab_more.py": "D = 1",
}


@pytest.mark.parametrize("function", ["lab_kit.est:fit", "lab_kit:fit", "lab_entry.py:fit"])
def test_the_key_covers_the_whole_package_and_nothing_else(alone, function):
    others = {"lab_entry.py": "from lab_kit import fit", "lab_unused.py": "", "lab_kit/a.log": ""}
    for name, text in (PACKAGE | others).items():
        (alone.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (alone.folder / name).write_text(text + "\n")
    alone.config["estimators"]["mine"] = {"function": function}
    assert alone.run().count("fit") == 1

    def changes_the_key(name, line):
        before = list(alone.plan().specs)
        with open(name, "a") as file:
            file.write(line + "\n")
        return list(alone.plan().specs) != before

    assert [name for name in PACKAGE if not changes_the_key(name, "E = 2")] == []
    assert not changes_the_key("lab_kit/helper.py", "# words")
    assert not changes_the_key("lab_unused.py", "E = 2")
    assert not changes_the_key("lab_kit/a.log", "E = 2")


@pytest.mark.parametrize("restored", [False, True])
@pytest.mark.parametrize("file", ["table.txt", "lab_helper.py", "mine.py"])
def test_a_result_is_not_stored_if_a_file_was_edited_meanwhile(alone, file, restored):
    (alone.folder / "table.txt").write_text("1")
    (alone.folder / "lab_helper.py").write_text("A = 1")
    lines = [
        "import lab_helper, pathlib",
        f"file = pathlib.Path({file!r})",
        "text, times = file.read_text(), file.stat()",
        "file.write_text(text + '\\nB = 2')",
    ]
    if restored:
        lines += ["file.write_text(text)", "os.utime(file, ns=(0, times.st_mtime_ns))"]
    alone.plugin(doing(*lines), depends=["table.txt"])
    with pytest.raises(SetupError, match="edited during the run"):
        alone.run()
    assert not stored_fits(alone)


HANGS = {
    "compiled": "import re; re.fullmatch('(a+)+b', 'a' * 80)",
    "swallowing": "while 1:\n            try: time.sleep(9)\n            except BaseException: 0",
    "in its drift": "return SimpleNamespace(drift=lambda x: time.sleep(600))",
}


@pytest.mark.parametrize("hang", HANGS.values(), ids=HANGS)
def test_the_time_limit_fails_only_the_replicates_that_hang(alone, hang):
    source = doing(
        "if rng.bit_generator.seed_seq.spawn_key[0] == 1:",
        f"    {hang}",
        "slope = -rng.random()",
    )
    many = "\ndef fit_many(series, rngs):\n    return list(map(fit, series, rngs))"
    alone.plugin(source + many * (hang == HANGS["compiled"]), time_limit=0.5)
    alone.run()
    limited = alone.table("replicates")
    assert limited["status"].tolist() == ["ok", "failed", "ok", "ok"]
    assert "time_limit of 0.5 s" in limited["error"][1]
    alone.plugin(doing("slope = -rng.random()"))
    alone.run()
    assert limited["risk"].drop(1).equals(alone.table("replicates")["risk"].drop(1))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_a_hanging_job_and_all_that_it_started(alone, number):
    deaf = [f"signal.signal(signal.{name}, signal.SIG_IGN)" for name in ("SIGINT", "SIGTERM")]
    alone.plugin(LINE)
    alone.run()
    for file in stored_fits(alone):
        file.unlink()
    alone.plugin(doing(*deaf, "os.system('echo begun; sleep 100')"))
    plan = alone.plan()
    plan.write_specs()
    command = [
        sys.executable,
        ROOT / "scripts/fit.py",
        plan.root / layout.spec(plan.fits[0][0].name),
    ]

    def listening():  # tests that run in the background inherit a SIGINT that is ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=listening) as job:
        assert job.stdout.readline() == b"begun\n"
        job.send_signal(number)
        job.communicate(timeout=20)  # which waits for every process that holds the pipe
    assert job.returncode == -number
    assert not stored_fits(alone)


SWALLOWED = ["try: signal.raise_signal({0})", "except BaseException: pass"]
INTERRUPTED = {
    "swallowed": SWALLOWED,
    "caught and swallowed": ["signal.signal({0}, signal.default_int_handler)", *SWALLOWED],
    "made an exit": ["signal.signal({0}, lambda *_: sys.exit(1))", "signal.raise_signal({0})"],
    "made an error": ["try: raise KeyboardInterrupt", "finally: raise OSError from None"],
}


@pytest.mark.parametrize("number", ["signal.SIGINT", "signal.SIGTERM"])
@pytest.mark.parametrize("lines", INTERRUPTED.values(), ids=INTERRUPTED)
def test_an_interrupt_is_never_stored(alone, lines, number):
    alone.plugin(doing(*(line.format(number) for line in lines)))
    with pytest.raises(KeyboardInterrupt):
        alone.run()
    assert not stored_fits(alone)


def test_a_plugin_may_have_a_pool_of_processes(alone):
    alone.plugin(
        doing(
            "import multiprocessing",
            "signal.signal(signal.SIGTERM, lambda *_: os._exit(0))",
            "with multiprocessing.get_context('fork').Pool(1) as pool: pool.map(abs, [1])",
        )
    )
    alone.run()
    assert alone.table()["failed"].tolist() == [0]


@pytest.mark.parametrize("on_import", [False, True])
def test_a_plugin_may_change_folder(alone, on_import):
    (alone.folder / "scratch").mkdir()
    move = "os.chdir('scratch')"  # which fails if it is there already
    alone.plugin(doing() + move if on_import else doing(move))
    alone.run()
    assert alone.table()["failed"].tolist() == [0]
    assert os.listdir(alone.folder / "scratch") == []
    assert os.path.samefile(".", alone.folder)


def test_imports_and_compilation_count_neither_as_seconds_nor_towards_the_limit(alone):
    (alone.folder / "lab_slow.py").write_text("import time\ntime.sleep(1.2)")
    source = doing("import lab_slow", "add(1)", "open('calls', 'a').write('.')", "time.sleep(0.05)")
    slow_to_compile = """
import numba, numba.extending
def stub(x): ...
numba.extending.overload(stub)(lambda x: time.sleep(1.2) or (lambda x: x))
add = numba.njit(lambda x: stub(x) + 1)
"""
    alone.plugin(source + slow_to_compile, time_limit=1)
    began = time.monotonic()
    alone.run()
    assert time.monotonic() - began > 2.4
    assert alone.table("replicates")["seconds"].between(0.05, 1).all()
    assert (alone.folder / "calls").read_text() == "...."
