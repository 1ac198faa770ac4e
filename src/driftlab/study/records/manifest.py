"""What a summary and its report are made from."""

from dataclasses import dataclass, field

from driftlab.models.smoothness import Smoothness


@dataclass(frozen=True, kw_only=True)
class Truth:
    """A model, and how estimates of it are scored."""

    definition: dict[str, object]  # what `Model.from_json` reads. It enters the seeds as it is
    domain: list[list[float]]
    components: list[int]  # from 0
    smoothness: Smoothness | None
    slope: float | None = None  # of the log risk along a ladder, by the user's own theorem

    @property
    def dimension(self) -> int:
        return len(self.domain)

    @property
    def order(self) -> int:
        return 2 if self.definition.get("order") == 2 else 1


@dataclass(frozen=True, kw_only=True)
class CellJobs:
    fits: list[str]  # the names of its fit jobs


@dataclass(frozen=True, kw_only=True)
class CellEntry(CellJobs):
    """A row of the summary."""

    model: str
    noise: str
    scheme: str
    estimator: str
    delta: float
    N: int
    q: int
    block: int | None
    block_rule: int | str  # as the config gives it
    noisy: bool
    swept: dict[str, object]  # of every section, by the name of its column
    replicates: int | None = None  # None where all cells have the manifest's
    tracks: int = 1  # independent paths of N points in each replicate
    # Both by axis: "model", "noise", "scheme" and "estimator".
    entries: dict[str, str] = field(default_factory=dict)  # the config's labels, before sweeping
    sweeps: dict[str, dict[str, object]] = field(default_factory=dict)  # the values swept there


@dataclass(frozen=True, kw_only=True)
class Manifest:
    study: str
    replicates: int
    printed: str | None  # the paper whose figures stand beside ours
    cells: list[CellEntry]
    truths: dict[str, Truth]  # by the model's label
    config: dict[str, object]  # as it was read, to be shown and compared
    versions: dict[str, int]  # of the stages and the built-in estimators
    losses: dict[str, str] = field(default_factory=dict)  # by label
    loss_code: dict[str, str] = field(default_factory=dict)  # the key of each that is a plug-in
    reference: str | None = None  # the label of the estimator that the others are compared with
    # Display names, by axis and then by the label in a cell's `entries`. Only those given.
    names: dict[str, dict[str, str]] = field(default_factory=dict)
    key: str = field(default="", compare=False)
    written: int = field(default=0, compare=False)  # a time, which makes each copy differ


@dataclass(frozen=True, kw_only=True)
class AnyManifest:
    """What can be read from the manifest of every release."""

    key: str
    cells: list[CellJobs]
    config: dict[str, object]
    versions: dict[str, int] | None = None  # the first release declared none

    def predates(self, versions: dict[str, int]) -> bool:
        """Whether an upgrade has since changed a stage or an estimator that it used."""
        if self.versions is None:
            return True
        return any(versions.get(name, own) != own for name, own in self.versions.items())
