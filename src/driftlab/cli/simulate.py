"""`driftlab simulate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from driftlab.cli.terminal import check_outputs, named_numbers, number
from driftlab.support.errors import InputError
from driftlab.support.progress import advance, working

RandomLaw = Literal["gaussian", "uniform", "laplace", "student"]


def simulate(
    drift: Annotated[
        list[str], Option(help="A formula in x, or one for each of x1, x2, …", metavar="FORMULA")
    ],
    dt: Annotated[float, Option(help="The step.", parser=number, metavar="S")],
    n: Annotated[float, Option("--n", "-n", help="Points in a path.", parser=number, metavar="N")],
    output: Annotated[Path, Option("--output", "-o", help="A .csv or .parquet file.")],
    diffusion: Annotated[
        list[str] | None, Option(help="σ, or one per coordinate.  [default: 1]", metavar="FORMULA")
    ] = None,
    paths: Annotated[int, Option(help="More than one adds a track column.", min=1)] = 1,
    parameter: Annotated[
        list[str] | None, Option(help="The value of a name in a formula.", metavar="NAME=VALUE")
    ] = None,
    order: Annotated[
        int, Option(help="At 2 the drift is an acceleration, in x and v.", min=1, max=2)
    ] = 1,
    period: Annotated[
        list[str] | None,
        Option(help="Such as 2*pi, or none. Give one, or one per coordinate.", metavar="P"),
    ] = None,
    jump_rate: Annotated[float, Option(help="Jumps per unit of time.", min=0)] = 0,
    jump_sd: Annotated[float, Option(help="Of their sizes.", min=0)] = 0,
    jump_law: Annotated[RandomLaw, Option(help="Their law.")] = "gaussian",
    function: Annotated[
        str | None, Option(help="Your own simulator.", metavar="FILE.py:NAME")
    ] = None,
    noise_sd: Annotated[
        str, Option(help="Of the measurement noise. It may be a formula in x.", metavar="SD")
    ] = "0",
    noise: Annotated[RandomLaw, Option(help="Its law.")] = "gaussian",
    df: Annotated[float, Option(help="Student's degrees of freedom.", min=2.01)] = 5,
    correlation_time: Annotated[
        float | None, Option(help="Of Gaussian noise with a memory.", min=0)
    ] = None,
    round_to: Annotated[float | None, Option(help="Round to multiples of this.", min=0)] = None,
    noise_function: Annotated[
        str | None, Option(help="Your own noise.", metavar="FILE.py:NAME")
    ] = None,
    simulator: Literal["euler", "ornstein_uhlenbeck", "beskos_roberts"] = "euler",
    substeps: Annotated[
        int | None, Option(help="Plain Euler steps for each point, and not accurate ones.", min=1)
    ] = None,
    start: Annotated[list[float] | None, Option(help="Or else the invariant law.")] = None,
    seed: Annotated[int | None, Option(min=0)] = None,
) -> None:
    """Simulate dX = drift dt + diffusion dW, and write the series."""
    check_outputs([output])
    import numpy as np

    from driftlab.data.columns import by_coordinate, step_times
    from driftlab.models.jumps import Jumps
    from driftlab.models.measurement import Measurement
    from driftlab.simulation.model import build_model
    from driftlab.simulation.observing import Observer
    from driftlab.simulation.paths import Paths, check_size, check_steps, explosion_message
    from driftlab.simulation.streams import stream
    from driftlab.support.streaming import write_chunks

    if bool(jump_rate) != bool(jump_sd):
        raise InputError("give both --jump-rate and --jump-sd, or neither")
    sigma = diffusion or ["1"]
    parameters = named_numbers("--parameter", parameter or [])
    periods = [None if text.lower() == "none" else text for text in period or ["none"]]
    model = build_model(
        drift,
        sigma[0] if len(sigma) == 1 else sigma,
        simulator=simulator,
        substeps=substeps,
        start=start[0] if start and len(start) == 1 else start,
        parameters=parameters,
        order=order,
        period=periods[0] if len(periods) == 1 else periods,
        jumps=Jumps(jump_rate, jump_sd, jump_law, df if jump_law == "student" else None),
        function=function,
    )
    d = model.dimension
    length, _ = check_size(dt, n, paths, d)
    check_steps(model, dt, length, paths)
    sd = _number_or_formula(noise_sd)
    measurement = Measurement(
        law=noise if sd else "none",
        sd=sd,
        df=df if noise == "student" else None,
        correlation_time=correlation_time,
        round_to=round_to,
        function=noise_function,
        parameters=() if noise_function else tuple(parameters.items()),
    )

    def track(index: int) -> Iterator[dict[str, Any]]:
        noise_seed = int(stream(seed, index, 1).integers(2**63))
        observer = Observer(measurement, noise_seed, d, model.periods)
        run = Paths(model, dt, length, [stream(seed, index)])
        run.raise_failure()
        done = 0
        for (x,) in run.chunks(length, whole=measurement.needs_whole_path):
            if not np.isfinite(x).all():
                raise InputError(explosion_message(f"with drift {drift}", model, dt))
            times = step_times(done, len(x), dt)
            yield {"time": times} | by_coordinate("x", observer.observe(x, times))
            done += len(x)

    def chunks() -> Iterator[dict[str, Any]]:
        with working("Simulated points", length * paths):
            for index in range(paths):
                for columns in track(index):
                    rows = len(columns["time"])
                    yield ({"track": np.full(rows, index + 1)} if paths > 1 else {}) | columns
                    advance(rows)

    write_chunks(output, chunks())


def _number_or_formula(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
