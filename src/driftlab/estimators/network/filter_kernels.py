"""The loop of the linear Kalman filter: a template for `compiled.specialise`."""

from typing import Any

from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]


@njit(cache=True)
def run_filter(
    values: Array, times: Array, bounds: Array, rate: Array, diffusion: Array, noise: Array
) -> None:
    """Replace the values by the filtered states of dX = −rate X dt + σ dW, track by track."""
    for track in range(len(bounds) - 1):
        variance = noise.copy()
        for k in range(bounds[track] + 1, bounds[track + 1]):
            step = times[k] - times[k - 1]
            for j in range(values.shape[1]):
                # Predict. The decay is exp(−rate × step) to second order.
                decay = 1 / (1 + rate[j] * step * (1 + rate[j] * step / 2))
                added = diffusion[j] * step * decay
                predicted = decay * values[k - 1, j]
                # Blur acts as negative noise. The two floors keep the gain finite.
                predicted_variance = decay**2 * max(variance[j], -added / 2) + added
                noise_variance = max(noise[j], -added / 5)

                # Update.
                gain = predicted_variance / (predicted_variance + noise_variance)
                values[k, j] = predicted + gain * (values[k, j] - predicted)
                variance[j] = gain * noise_variance
