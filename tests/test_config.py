import pytest
from studies import ROOT

from driftlab import InputError
from driftlab.study.design.config import check_snakemake_arguments, load_config
from driftlab.study.design.entries import SchemeConfig
from driftlab.study.design.plan import load_plan
from driftlab.study.design.schemes import rungs

TEN = list(range(10))


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("replicate", 3, "did you mean 'replicates'"),
        ("replicates", 10**9, "replicates: "),
        ("study", "../elsewhere", "study: "),
        ("models.well.drfit", "x", "models.well: unknown key 'drfit'"),
        ("models.well.drift", "-k*x", "models.well: drift: .*unknown name 'k'"),
        ("models.well.drift", "x", "models.well: .*no invariant law"),
        ("models.well.domain", [2, -2], "models.well: domain: "),
        ("noises.gauss.law", "normal", "noises.gauss.law: "),
        ("noises.gauss.sd", None, "noises.gauss: give `sd`"),
        ("schemes.short.block", 5000, "schemes.short: block: .*longer than the series"),
        ("schemes.short.N", 1e15, "schemes.short.N: "),
        ("schemes.short.N", 1e10, "schemes.short: N: "),
        ("schemes.short.N", 10.5, "schemes.short.N: "),
        ("schemes.short.delta", -1, "schemes.short: delta: "),
        ("estimators.spline.kapa", 1, "estimators.spline: unknown setting 'kapa'"),
        ("estimators.spline.kappa", "known", "estimators.spline: kappa: "),
        ("estimators.mine", {"function": "absent.py:fit"}, "estimators.mine: function: "),
        ("estimators.spline.sweep", {"degree": [1, 3, 3]}, "sweep.degree: .* 3 appears twice"),
        ("estimators.spline.sweep", {"kappa": [2, 2.0]}, "sweep.kappa: .* appears twice"),
        ("estimators.spline.sweep", {"degree": [1, "1"]}, r"spline\[degree=1\]' appears twice"),
        ("estimators.spline.sweep", dict.fromkeys("abcdefghi", TEN), "at most 1,000 estimators"),
        ("estimators.spline.resources", {"runtime": 0}, "estimators.spline.resources: "),
        ("estimators.spline.resources", {"slurm_partition": "a; b"}, "spline.resources: "),
        ("estimators.spline.time_limit", 0, "estimators.spline.time_limit: "),
        ("schemes.short", {"delta": 0.1, "T": [100, 100.01]}, "T: .*the same series"),
        ("schemes.short.N", list(range(100, 201)), "at most 100 items"),
        ("noises", {f"n{i}": {"law": "none"} for i in range(1001)}, "at most 1000 items"),
        ("grid", [{}] * 1001, "at most 1000 items"),
        ("models.well.burn_in", 1e15, "models.well: burn_in: "),
        ("models.well.substeps", 10**15, "substeps"),
        ("grid", [{"models": ["wel"]}], "grid.0.models: .*did you mean 'well'"),
    ],
)
def test_a_bad_config_names_its_key(study, key, value, message):
    *parents, last = key.split(".")
    section = study.config
    for parent in parents:
        section = section[parent]
    section[last] = value
    with pytest.raises(InputError, match=message):
        study.plan()


def test_a_label_that_a_sweep_also_makes_is_refused(study):
    study.config["estimators"]["spline"]["sweep"] = {"degree": [1, 2]}
    study.config["estimators"]["spline[degree=2]"] = {"method": "kernel"}
    with pytest.raises(InputError, match="appears twice"):
        study.plan()


@pytest.mark.parametrize(
    ("noises", "variants", "replicates", "message"),
    [(600, 100, 1, "50,000 cells"), (3, 1000, 1, "1,000,000 pairs"), (200, 1, 10**5, "000 jobs")],
)
def test_a_large_study_is_refused_before_any_cell_is_made(
    study, noises, variants, replicates, message
):
    study.config["replicates"] = replicates
    study.config["noises"] = {f"n{i}": {"law": "none"} for i in range(noises)}
    study.config["estimators"]["spline"] = {
        "function": "absent.py:fit",  # which making a cell would notice
        "sweep": {"kappa": list(range(variants))},
    }
    with pytest.raises(InputError, match=message):
        study.plan()


def test_the_limit_on_jobs_counts_every_stage(study, monkeypatch):
    study.config["replicates"] = 130
    study.config["noises"]["none"] = {"law": "none"}
    study.config["schemes"]["long"] = {"delta": 0.01, "N": [10**6, 10**7], "block": 1}
    study.config["estimators"]["kernel"] = {"method": "kernel"}
    jobs = len(study.plan().specs)
    monkeypatch.setattr("driftlab.study.design.plan.MAX_JOBS", jobs)
    study.plan()
    monkeypatch.setattr("driftlab.study.design.plan.MAX_JOBS", jobs - 1)
    with pytest.raises(InputError, match="jobs"):
        study.plan()


def nested_anchors(template):
    """Each of nine levels holds the one before ten times."""
    levels = (f"&a{i + 1} " + template % ", ".join([f"*a{i}"] * 10) for i in range(9))
    return f"[&a0 {{k: 1}}, {', '.join(levels)}]"


OVERSIZED = {
    "lists": (nested_anchors("[%s]"), "100,000 values"),
    "merges": (nested_anchors("{<<: [%s]}"), "100,000 values"),
    "text": (f"[&a {'x' * 9000}{', *a' * 200}]", "1,000,000 characters"),
    "cyclic list": ("&a [*a]", "contains itself"),
    "cyclic mapping": ("&a {k: {j: *a}}", "contains itself"),
    "deep": ("[" * 40 + "]" * 40, "32 levels"),
    "too deep for the C stack": ("[" * 50_000 + "]" * 50_000, "nest"),
    "chain": (f"[&a0 1{''.join(f', &a{i + 1} [*a{i}]' for i in range(40))}]", "32 levels"),
    "long value": ("1:" * 9000 + "1", "10,000 characters"),
}


@pytest.mark.parametrize(("text", "message"), OVERSIZED.values(), ids=OVERSIZED)
def test_oversized_yaml_is_refused(study, text, message):
    path = study.write()
    path.write_text(path.read_text() + f"grid: {text}\n")
    with pytest.raises(InputError, match=message):
        load_config([path])
    with pytest.raises(InputError, match=message):
        check_snakemake_arguments(["-n", "--config", "seed=1", f"grid={text}", "--cores", "1"])
    with pytest.raises(InputError, match=message):
        check_snakemake_arguments(["--cores", "1", "--configfile", str(path)])


def test_overrides_that_are_parsed_already_have_the_same_limits(study):
    cyclic, shared, deep = {}, [1], []
    cyclic["well"] = cyclic
    for _ in range(9):
        shared = [shared] * 10
    for _ in range(5000):
        deep = [deep]
    for value, message in ((cyclic, "itself"), (shared, "100,000 values"), (deep, "32 levels")):
        with pytest.raises(InputError, match=message):
            load_config([study.write()], {"models": value})


def test_a_large_file_is_refused_and_ordinary_anchors_work(study):
    path = study.write()
    text = path.read_text() + "  a: &a {method: spline, degree: 1}\n  b: {<<: *a, kappa: 2}\n"
    path.write_text(text)
    assert load_config([path]).estimators["b"].model_extra == {"degree": 1, "kappa": 2}
    path.write_text(text + "#" * 10**6)
    with pytest.raises(InputError, match="1,000,000 bytes"):
        load_config([path])


def test_a_plugin_that_does_not_import_is_refused(study):
    study.plugin("import no_such_library")
    with pytest.raises(InputError, match=r"estimators\.mine: .*no_such_library"):
        study.plan()


def test_a_repeated_key_is_refused(study):
    path = study.write()
    path.write_text(path.read_text() + "seed: 4\n")
    with pytest.raises(InputError, match="'seed' appears twice"):
        load_config([path])


@pytest.mark.parametrize(
    ("delta", "rule", "block"),
    [(1e-2, "delta^-1/2", 10), (1e-3, "delta^-1/2", 30), (1e-6, "delta^-3/4", 30_000)],
)
def test_block_rules_give_the_papers_sizes(delta, rule, block):
    (sampling,) = rungs(SchemeConfig(delta=delta, N=3_000_000, block=rule))
    assert sampling.block == block
    assert sampling.used * sampling.q == 3_000_000 + 2 * block


def test_the_schmisser_config_has_the_96_cells():
    assert len(load_plan([ROOT / "config/schmisser.yaml"]).cells) == 96


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_are_valid(path):
    assert load_plan([path]).specs
