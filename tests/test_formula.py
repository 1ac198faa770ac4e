import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import driftlab
from driftlab import InputError
from driftlab.models import formula
from driftlab.simulation.model import build_model

X = np.linspace(-1.5, 1.5, 13)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').system('true')", "not allowed"),
        ("x.real", "not allowed"),
        ("[x for x in ()]", "not allowed"),
        ("'text'", "not allowed"),
        ("y + 1", "unknown name 'y'"),
        ("sine(x)", "did you mean 'sin'"),
        ("x^3", r"\*\*"),
        ("2x", "not a formula"),
        ("min(x)", "2 argument"),
        ("-" * 1000 + "x", "nests"),
        ("x+" * 9000 + "x", "at most"),
    ],
)
def test_refuses_all_but_arithmetic(text, message):
    with pytest.raises(InputError, match=message):
        formula.normalise(text, ["x1"])


@given(st.text(max_size=30) | st.text("x12.+-*/() sine,", max_size=20))
def test_any_text_is_refused_or_evaluates(text):
    try:
        normal = formula.normalise(text, ["x1"])
    except InputError:
        return
    assert formula.evaluate_at(normal, X).shape == X.shape
    assert formula.normalise(normal, ["x1"]) == normal


def test_huge_powers_do_not_hang():
    assert formula.evaluate(formula.normalise("9**9**9**9", [])) == np.inf


def test_compiled_functions_agree_with_numpy():
    calls = {"min": "min(x1, 0.2)", "max": "max(x1, 0.2)", "acosh": "acosh(1 + x1)"}
    texts = [calls.get(name, f"{name}(x1)") for name in formula.FUNCTIONS]
    texts += ["sin(12345.6*x1)", "cos(-77*x1)", "x1**-2", "x1**0.3"]
    start = np.r_[0.7, np.zeros(len(texts))]
    step = driftlab.simulate(["0", *texts], "0", dt=1, n=1, start=start)[0, 1:]
    expected = [formula.evaluate(formula.normalise(text, ["x1"]), x1=0.7) for text in texts]
    np.testing.assert_allclose(step, expected, atol=1e-11)


def test_transform_follows_itos_formula():
    model = build_model("-x/sqrt(1 + x**2)", transform="asinh(x)")
    by_hand = -np.sinh(X) / np.cosh(X) ** 2 * (1 + 1 / (2 * np.cosh(X)))
    np.testing.assert_allclose(model.true_drift(X[:, None])[:, 0], by_hand, atol=1e-10)


def test_transform_must_be_monotone():
    with pytest.raises(InputError, match=r"transform: .*monotone"):
        build_model("-x", transform="x**2")
