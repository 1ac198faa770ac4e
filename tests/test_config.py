import pytest
from studies import ROOT

from driftlab import InputError
from driftlab.study.config import SchemeConfig, load_config
from driftlab.study.plan import load_plan
from driftlab.study.schemes import rungs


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
