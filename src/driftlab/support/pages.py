"""HTML from templates, with every value escaped."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from driftlab.version import __version__

SHARED_TEMPLATES = Path(__file__).with_name("templates")


def render(template: Path | str, **values: object) -> str:
    """Fill in a template, given by its path or as the name of a shared one.

    It may extend or include the shared templates, and those beside it.
    """
    path = SHARED_TEMPLATES / template
    environment = Environment(
        loader=FileSystemLoader([path.parent, SHARED_TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(path.name).render(version=__version__, **values)
