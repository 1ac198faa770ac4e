import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

import driftlab
from driftlab.data.inputs import as_observations
from driftlab.estimators.network import adaptive, stack
from driftlab.estimators.network import method as network
from driftlab.estimators.network.layers import Layers
from driftlab.estimators.network.stack import Stack
from driftlab.estimators.network.training import train
from driftlab.support.errors import SetupError

DRIFT = ["-2*x1 + 2*sin(2*x3)", "-x2", "-x3", "-x4", "-x5"]
POINTS = np.random.default_rng(0).normal(0, 0.6, (500, 5))
TRUTH = -2 * POINTS[:, 0] + 2 * np.sin(2 * POINTS[:, 2])


def series(seed, n=30_000):
    return driftlab.simulate(DRIFT, dt=0.02, n=n, seed=seed)


def error(fit):
    return np.mean((fit.drift(POINTS)[:, 0] - TRUTH) ** 2)


def test_the_default_above_two_dimensions_finds_its_inputs():
    fit = driftlab.fit(series(0), 0.02, components=[1, 2])
    assert fit.method == "network"
    assert fit.inputs == {1: [1, 3], 2: [2]}
    assert error(fit) < 0.1


def test_noise_does_not_flatten_the_default():
    x = driftlab.simulate(DRIFT, dt=0.005, n=160_000, seed=1)
    y = x + np.random.default_rng(1).normal(0, 0.35, x.shape)
    estimate = driftlab.fit(y, 0.005, components=[1]).drift(POINTS)[:, 0]
    assert estimate @ TRUTH / (TRUTH @ TRUTH) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("smoothness", [{"t": 1, "beta": 2}, {"besov": 2}])
def test_the_papers_network_lies_in_its_class(smoothness):
    settings = {"interval": (-2, 2), "smoothness": smoothness, "bound": 6, "members": 2}
    fit = driftlab.fit(series(2), 0.02, setting="paper", components=[1], steps=600, **settings)
    (member,), info = fit.estimate.components, fit.info
    parameters = np.concatenate([array.ravel() for array in member.weights + member.shifts])
    assert np.abs(parameters).max() <= 1
    assert np.count_nonzero(parameters) <= info["sparsity"]
    widths = [5, *[info["width"]] * info["depth"], 1]
    assert [weight.shape for weight in member.weights] == list(zip(widths[1:], widths))

    # The paper's definition (2.1), evaluated from the weights alone.
    x = np.random.default_rng(3).uniform(-2, 2, (3000, 5))
    layer = member.weights[0] @ ((x.T + 2) / 4)
    for weight, shift in zip(member.weights[1:], member.shifts):
        layer = weight @ np.maximum(layer - shift[:, None], 0)
    assert np.abs(layer).max() <= 1 + 1e-9
    np.testing.assert_allclose(fit.drift(x)[:, 0], 6 * layer[0], atol=1e-9)
    assert fit.drift([2.1, 0, 0, 0, 0])[0] == 0
    assert error(fit) < np.var(TRUTH) / 3


def test_the_optimisation_gap_is_how_much_worse_the_first_restart_is_than_the_best():
    data = as_observations(series(0, 4000), 0.02, None, None)
    settings = network.NetworkSettings(
        setting="paper", components=[1], members=2, steps=20, interval=(-1.5, 1.5), bound=1
    )
    recipe = network.paper.Recipe(data, settings)
    (restarts,) = train([recipe.task], [np.random.default_rng(0)], "cpu")
    fits = [recipe.finish(restarts), recipe.finish(restarts[::-1])]

    # The paper's contrast, from each estimate's drift and the increments alone.
    x, target = data.values[:-1], np.diff(data.values[:, 0]) / 0.02
    contrasts = np.array([np.mean((fit.drift(x)[:, 0] - target) ** 2) for fit in fits])
    assert np.ptp(contrasts) > 1e-3
    gaps = [fit.info["optimisation_gap"] for fit in fits]
    np.testing.assert_allclose(gaps, contrasts - contrasts.min(), atol=1e-4)


def test_the_papers_network_is_clipped_at_its_bound_and_is_saved(tmp_path):
    settings = {"setting": "paper", "components": [1], "members": 1, "steps": 60}
    fit = driftlab.fit(series(0, 4000), 0.02, bound=0.25, **settings)
    drift = fit.drift(POINTS)[:, 0]
    assert (drift.min(), drift.max()) == pytest.approx((-0.25, 0.25))
    fit.save(tmp_path / "fit.npz")
    assert np.array_equal(driftlab.load(tmp_path / "fit.npz").drift(POINTS)[:, 0], drift)


def test_a_fit_does_not_depend_on_its_batch_even_beside_nan():
    settings = network.NetworkSettings(steps=100, components=[1])
    data = [as_observations(series(seed, 5000), 0.02, None, None) for seed in range(3)]
    tasks = [adaptive.Recipe(each, settings).task for each in data]
    tasks[0].target[:] = np.nan
    together = train(tasks, [np.random.default_rng(seed) for seed in range(3)], "cpu")
    (alone,) = train(tasks[1:2], [np.random.default_rng(1)], "cpu")
    assert np.isnan(together[0](POINTS)).all()
    assert np.array_equal(together[1](POINTS), alone(POINTS))


def test_a_gpu_is_used_or_its_absence_is_an_error():
    if torch.cuda.is_available():
        assert error(driftlab.fit(series(0), 0.02, components=[1], device="cuda")) < 0.1
    else:
        with pytest.raises(SetupError, match="no CUDA"):
            driftlab.fit(series(0, 2000), 0.02, device="cuda")


def test_without_the_extra_the_rest_works_and_this_says_what_to_install():
    program = """
import sys
sys.modules.update(torch=None, pytorch_lightning=None)
import driftlab
y = driftlab.simulate("-x", dt=0.01, n=5000, seed=0)
print(driftlab.fit(y, 0.01, method="spline").method)
driftlab.fit(y, 0.01, method="network")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "spline\n"
    assert "[network] extra" in done.stderr.splitlines()[-1]


def test_the_papers_network_is_the_same_in_any_unit_of_time():
    y, settings = series(0, 4000), {"setting": "paper", "components": [1], "steps": 30}
    first, *others = (driftlab.fit(y, dt, members=1, **settings) for dt in (0.05, 5e-5, 50))
    for fit in others:
        assert fit.info["width"] == first.info["width"]
        rescaled = fit.drift(POINTS) * fit.data.dt / 0.05
        np.testing.assert_allclose(rescaled, first.drift(POINTS), atol=1e-3)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_is_raised_as_one_and_leaves_the_handlers(number, monkeypatch):
    differentiate = Stack.differentiate

    def interrupted(stack, step):
        signal.raise_signal(number)
        return differentiate(stack, step)

    monkeypatch.setattr(Stack, "differentiate", interrupted)
    # A shell starts background jobs with Ctrl-C ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    before = signal.getsignal(number)
    try:
        with pytest.raises(KeyboardInterrupt):
            driftlab.fit(series(0, 2000), 0.02, steps=5)
        assert signal.getsignal(number) is before
    finally:
        signal.signal(signal.SIGINT, inherited)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_fit_works_without_gradients_and_leaves_torch_as_it_was(mode):
    def state():
        return torch.is_grad_enabled(), torch.is_inference_mode_enabled()

    expected = driftlab.fit(series(0, 2000), 0.02, steps=5).drift(POINTS)
    with mode():
        before = state()
        fit = driftlab.fit(series(0, 2000), 0.02, steps=5)
        assert state() == before
    assert np.array_equal(fit.drift(POINTS), expected)


def test_the_gradient_by_hand_is_autograds():
    data = as_observations(series(0, 3000), 0.02, None, None)
    task = adaptive.Recipe(data, network.NetworkSettings(components=[1, 3], steps=10)).task
    networks = Stack([task], [np.random.default_rng(0)], "cpu")
    networks.layers.skip[:] = torch.linspace(-1, 2, 5)
    networks.differentiate(step=9)  # the penalty has its full size by then

    weights, biases, skip = networks.layers
    parameters = [part.clone().requires_grad_() for part in [*weights, *biases, skip]]
    w0, w1, w2, b0, b1, b2, skip = parameters
    table, members = networks.batch(9)[0], networks.design.members
    x, target, weight = table[:5], table[5:7].repeat_interleave(members, dim=0)[:, None], table[7]
    output = w2 @ (w1 @ (w0 @ x + b0).relu() + b1).relu() + b2 + skip @ x
    lasso = networks.share * torch.log1p(w0.norm(dim=1, keepdim=True) / stack.KNEE)
    lasso += stack.SKIP_PENALTY * torch.log1p(skip.abs() / stack.KNEE)
    decay = sum(matrix.square().sum(dim=(1, 2)) for matrix in (w0, w1, w2))
    size = stack.KNEE * lasso.sum(dim=(1, 2)) + stack.WEIGHT_DECAY * decay
    loss = (weight * (output - target) ** 2).mean(dim=2).sum() + networks.penalty.ravel() @ size
    expected = torch.cat([part.ravel() for part in torch.autograd.grad(loss, parameters)])
    torch.testing.assert_close(networks.vector.grad, expected)

    # The stored networks are the same functions.
    (stored,) = networks.export()
    mean = Layers.of(stored, "cpu").mean(torch.tensor(POINTS.T, dtype=torch.float32))
    np.testing.assert_allclose(mean, stored(POINTS).mean(axis=0), atol=1e-5)


def test_the_ridges_of_a_fit_do_not_depend_on_its_batch():
    settings = network.NetworkSettings(steps=60, components=[1, 2])
    lengths = [20_000, 3000, 20_001]
    washboard = ["-2*x1 + 3*sin(6*x2)", *DRIFT[1:]]  # too fine for so few steps to learn
    paths = [driftlab.simulate(washboard, dt=0.02, n=n, seed=n) for n in lengths]
    data = [as_observations(path, 0.02, None, None) for path in paths]
    together = network.fit_many(data, [np.random.default_rng(n) for n in lengths], settings)
    alone = network.fit(data[2], np.random.default_rng(lengths[2]), settings)
    assert alone.components[0].ridges
    np.testing.assert_array_equal(together[2].drift(POINTS), alone.drift(POINTS))
