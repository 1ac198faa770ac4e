"""`driftlab fit`."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from driftlab.cli.formulas import covariate_columns, formula_settings, listed_terms, open_names
from driftlab.cli.terminal import check_outputs, named_texts, number
from driftlab.support.errors import InputError, naming
from driftlab.support.progress import working

if TYPE_CHECKING:
    from driftlab.data.inputs import Period
    from driftlab.data.reading import Reading
    from driftlab.estimators.contract import Estimator
    from driftlab.fits.groups.result import Groups
    from driftlab.fits.record import Labels
    from driftlab.fits.result import Fit

STEPS = 100  # of a forecast


def option(text: str, *names: str, metavar: str | None = None, **more: Any) -> Any:
    return Option(*names, help=text, metavar=metavar, show_default=False, **more)


def fit(
    file: Annotated[Path, Argument(help="Delimited text, Parquet, .npy, .npz or .xlsx.")],
    column: Annotated[
        list[str] | None,
        option("Values, by name or by number from 1. Repeat it for more coordinates.", metavar="C"),
    ] = None,
    time: Annotated[str | None, option("The column of times or dates.", metavar="C")] = None,
    dt: Annotated[
        float | None, option("The step, such as 0.01 or 1/252.", metavar="S", parser=number)
    ] = None,
    frame: Annotated[
        str | None, option("Frame numbers, which may have gaps. Needs --dt.", metavar="C")
    ] = None,
    track: Annotated[str | None, option("The column of track ids.", metavar="C")] = None,
    tracks_in: Annotated[
        Literal["rows", "columns"] | None, option("Each row, or each column, is a track.")
    ] = None,
    one_track: Annotated[bool, option("No column labels tracks.", "--one-track")] = False,
    by: Annotated[
        str | None, option("Fit each condition or track in this column by itself.", metavar="C")
    ] = None,
    value_unit: Annotated[
        str | None, option("Names the unit of the values, such as nm.", metavar="UNIT")
    ] = None,
    time_unit: Annotated[
        str | None, option("Names the unit of time. Dates are converted to it.", metavar="UNIT")
    ] = None,
    ages: Annotated[bool | None, option("The time column runs against time.")] = None,
    day_first: Annotated[
        bool | None, option("How to read 01/02/2020.", "--day-first/--month-first")
    ] = None,
    log: Annotated[bool, option("Fit the natural logarithm of the values.", "--log")] = False,
    centre: Annotated[bool, option("Subtract each track's mean.", "--centre", "--center")] = False,
    period: Annotated[
        list[str] | None,
        option("Such as 360 or 2*pi, or none. Give one, or one per coordinate.", metavar="P"),
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, option("The decimal mark.")] = None,
    missing: Annotated[
        list[str] | None, option("A further mark for a missing value.", metavar="TEXT")
    ] = None,
    blank_lines: Annotated[
        Literal["skip", "gap"] | None, option("What a blank line in a lone column means.")
    ] = None,
    sheet: Annotated[str | None, option("The sheet of a workbook.", metavar="NAME")] = None,
    encoding: Annotated[
        str | None, option("The encoding of a text file, such as cp1251.", metavar="NAME")
    ] = None,
    method: Annotated[
        str | None,
        option("likelihood, equation, spline, kernel, network, or file.py:fit.", metavar="M"),
    ] = None,
    order: Annotated[
        int | None, option("1, or 2 for inertia. The default is from the data.", min=1, max=2)
    ] = None,
    exposure: Annotated[
        float | None, option("The time that a camera frame averages.", metavar="S", parser=number)
    ] = None,
    noise_sd: Annotated[
        list[str] | None,
        option(
            "The known noise, or its column. One, or one per coordinate.",
            metavar="SD",
        ),
    ] = None,
    robust: Annotated[
        bool | None, option("Whether wild values lose weight. By default they do.")
    ] = None,
    drift: Annotated[
        list[str] | None,
        option("With parameters, such as 'k*(m - x)'. One per coordinate.", metavar="FORMULA"),
    ] = None,
    diffusion: Annotated[
        list[str] | None,
        option("σ, such as 's*sqrt(x)'. One, or one per coordinate.", metavar="FORMULA"),
    ] = None,
    start: Annotated[
        list[str] | None, option("A parameter's starting value.", metavar="NAME=VALUE")
    ] = None,
    bounds: Annotated[
        list[str] | None, option("Its range. Either end may be empty.", metavar="NAME=LOW:HIGH")
    ] = None,
    fixed: Annotated[list[str] | None, option("Its known value.", metavar="NAME=VALUE")] = None,
    covariate: Annotated[
        list[str] | None, option("A column that a formula names.", metavar="[NAME=]C")
    ] = None,
    terms: Annotated[
        list[str] | None,
        option("Find an equation among these, such as '1, x, sin(x)'.", metavar="TERMS"),
    ] = None,
    degree: Annotated[
        int | None, option("Find one among polynomials up to this degree.", metavar="N", min=0)
    ] = None,
    block: Annotated[int | None, option("Points per block mean.", metavar="P", min=1)] = None,
    settings: Annotated[
        list[str] | None, option("A setting of the method.", "--set", metavar="NAME=VALUE")
    ] = None,
    seed: Annotated[int, option("For methods that draw at random.", min=0)] = 0,
    as_json: Annotated[bool, option("Print one JSON object and no summary.", "--json")] = False,
    curves: Annotated[Path | None, option("Write the fitted curves as CSV.")] = None,
    table: Annotated[Path | None, option("With --by, write the table of groups as CSV.")] = None,
    smooth: Annotated[Path | None, option("Write the path without its noise as CSV.")] = None,
    forecast: Annotated[Path | None, option("Write a forecast as CSV.")] = None,
    steps: Annotated[
        int | None, option(f"The steps of --forecast. The default is {STEPS}.", metavar="N", min=1)
    ] = None,
    events: Annotated[Path | None, option("Write the jumps and outliers as CSV.")] = None,
    save: Annotated[Path | None, option("Write the fit, for driftlab.load.")] = None,
    report: Annotated[Path | None, option("Write an HTML report.")] = None,
) -> None:
    """Fit drift, diffusion and noise to the series in a file."""
    of_one_fit = {"--curves": curves, "--save": save}
    of_one_fit |= {"--smooth": smooth, "--forecast": forecast, "--events": events}
    check_outputs([*of_one_fit.values(), table, report], source=file)
    _check_by(by, table, of_one_fit)
    if log and value_unit is not None:
        raise InputError("a logarithm has no unit: give --log or --value-unit, not both")
    if steps is not None and forecast is None:
        raise InputError("--steps is the length of a forecast: give --forecast FILE")
    with working("driftlab"):
        from driftlab.data.reading import read_observations
        from driftlab.data.reading.options import ReadOptions
        from driftlab.fits.fitting import fit_observations
        from driftlab.support.tables import write_csv

        if method is None and (terms or degree is not None):
            method = "equation"
        estimator = None if method is None else _estimator(method, saving=save is not None)
        named = {"order": order, "exposure": exposure, "robust": robust, "degree": degree}
        chosen = _settings(settings or []) | {k: v for k, v in named.items() if v is not None}
        chosen |= formula_settings(*(x or [] for x in (drift, diffusion, start, bounds, fixed)))
        chosen |= {"terms": listed_terms(terms)} if terms else {}
        noise_sizes, noise_columns = _known_noise(noise_sd or [])
        chosen |= {"noise_sd": noise_sizes} if noise_sd else {}
        options = ReadOptions(
            columns=column or (),
            time=time,
            dt=dt,
            frame=frame,
            track=track,
            by=by,
            tracks_in=tracks_in,
            one_track=one_track,
            time_unit=time_unit,
            ages=ages,
            day_first=day_first,
            log=log,
            centre=centre,
            period=_period(period or []),
            noise_columns=noise_columns,
            covariates=covariate_columns(covariate or []),
            formula_names=open_names(chosen),
            decimal=decimal,
            missing=missing or (),
            blank_lines=blank_lines,
            sheet=sheet,
            encoding=encoding,
        )
        with working("Reading"):
            reading = read_observations(file, options)
        observations = replace(reading.observations, block=block)
        labels = _labels(reading, value_unit, is_drawn=bool(report or save))
        result: Fit | Groups
        if reading.grouping is not None:
            from driftlab.fits.groups.fitting import fit_each

            names, part = reading.grouping.labels, reading.grouping.part
            sources = {name: partial(part, observations, index) for index, name in enumerate(names)}
            result = fit_each(sources, estimator, seed, chosen, labels)
            if table is not None:
                write_csv(result.table, table)
        else:
            with working(f"Fitting {len(observations.values):,} points"):
                result = fit_observations(observations, estimator, seed, chosen, labels)
            if curves is not None:
                from driftlab.fits.report.curves import curve_table

                write_csv(curve_table(result), curves)
            if save is not None:
                result.save(save)
            if smooth or forecast or events:
                from driftlab.cli.paths import write_paths

                with working("Following the path"):
                    write_paths(result, reading, smooth, forecast, events, steps or STEPS, seed)
        if report is not None:
            with working("Drawing the report"):
                result.report(report, title=file.name)
        text = json.dumps(result.to_dict(), indent=2) if as_json else str(result)
    print(text)


def _check_by(by: str | None, table: Path | None, of_one_fit: dict[str, Path | None]) -> None:
    if by is None and table is not None:
        raise InputError("--table holds a row for each group: give --by COLUMN")
    for name, path in of_one_fit.items():
        if by is not None and path is not None:
            raise InputError(f"{name} is for a single fit: with --by, give --table or --report")


def _labels(reading: "Reading", value_unit: str | None, is_drawn: bool) -> "Labels":
    from driftlab.fits.record import Clock, Labels

    times, data, clock = reading.times, reading.observations, None
    # Several tracks are each drawn from their own start.
    if is_drawn and times.name and len(data.bounds) == 2:
        if (dates := times.dates()) is not None:
            clock = Clock(times.name, dates.to_numpy("datetime64[us]"))
        else:
            clock = Clock(times.name, times.as_written(data.given_times()))
    return Labels(reading.names, reading.time_unit, reading.notes, value_unit, clock)


def _estimator(method: str, saving: bool) -> "Estimator":
    """Refuse a method that cannot serve, before the file is read."""
    from driftlab.estimators.registry import resolve
    from driftlab.fits.saving.archive import check_savable

    estimator = resolve(method)
    if saving:
        check_savable(estimator.name, estimator.version)
    return estimator


def _period(texts: list[str]) -> "Period":
    from driftlab.models.formula import as_number

    with naming("--period"):
        periods = [None if text.lower() == "none" else as_number(text) for text in texts]
    if len(periods) != 1:
        return periods or None
    return False if periods[0] is None else periods[0]


def _known_noise(texts: list[str]) -> tuple[float | list[float], list[str]]:
    """The setting `noise_sd`, and the columns that hold each point's own."""
    try:
        sizes = [number(text) for text in texts]
    except ValueError:
        return 0.0, texts
    return sizes[0] if len(sizes) == 1 else sizes, []


def _settings(pairs: list[str]) -> dict[str, object]:
    """Values are JSON, such as 3 or [-2, 2], or else plain words."""
    settings = {}
    for name, text in named_texts("--set", pairs).items():
        try:
            settings[name] = json.loads(text)
        except ValueError:
            settings[name] = text
    return settings
