"""The result of `driftlab.fit_groups`."""

from pathlib import Path

from driftlab.fits.groups.table import GroupTable


class Groups(GroupTable):
    """The result of `driftlab.fit_groups`. Printing it gives the table.

    Attributes:
        groups: One for each label, in the order given. Each has its whole `fit`, unless its model
            is a free walk.
        labels: The names and units of the data, and notes on how it was read.

    Example:
        >>> import driftlab
        >>> y = driftlab.simulate("0", dt=0.1, n=60, seed=0)
        >>> driftlab.fit_groups({"a": y}, 0.1).table["model"].tolist()
        ['free walk']
    """

    def report(self, path: Path | str, title: str | None = None) -> None:
        """Write a self-contained HTML report, with the table and its figures.

        Args:
            path: The file. One that exists is replaced.
            title: The heading of the page.
        """
        from driftlab.fits.groups.page import write_report

        write_report(self, Path(path), title or "Fits by group")
