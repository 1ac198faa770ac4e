"""`driftlab simulate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from driftlab.cli.terminal import check_outputs, number, progress
from driftlab.support.errors import InputError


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
    noise_sd: Annotated[float, Option(help="Of the measurement noise.", min=0)] = 0,
    noise: Annotated[
        Literal["gaussian", "uniform", "laplace", "student"], Option(help="Its law.")
    ] = "gaussian",
    df: Annotated[float, Option(help="Student's degrees of freedom.", min=2.01)] = 5,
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
    from driftlab.models.measurement import Measurement
    from driftlab.simulation.model import build_model
    from driftlab.simulation.noise import NoiseStream
    from driftlab.simulation.paths import Paths, check_size, check_steps, explosion_message
    from driftlab.simulation.streams import stream
    from driftlab.support.streaming import write_chunks

    sigma = diffusion or ["1"]
    model = build_model(
        drift,
        sigma[0] if len(sigma) == 1 else sigma,
        simulator=simulator,
        substeps=substeps,
        start=start[0] if start and len(start) == 1 else start,
    )
    d = model.dimension
    length, _ = check_size(dt, n, paths, d)
    check_steps(model, dt, length, paths)
    law = Measurement(noise if noise_sd else "none", noise_sd, df if noise == "student" else None)

    def chunks() -> Iterator[dict[str, Any]]:
        with progress(length * paths) as show:
            for index in range(paths):
                errors = NoiseStream(law, int(stream(seed, index, 1).integers(2**63)), 1, d)
                done = 0
                for (x,) in Paths(model, dt, length, [stream(seed, index)]).chunks(length):
                    if not np.isfinite(x).all():
                        raise InputError(explosion_message(f"with drift {drift}", model, dt))
                    columns = {"time": step_times(done, len(x), dt)}
                    columns |= by_coordinate("x", x + errors.means(len(x)))
                    yield ({"track": np.full(len(x), index + 1)} if paths > 1 else {}) | columns
                    done += len(x)
                    show("Simulating", len(x))

    write_chunks(output, chunks())
