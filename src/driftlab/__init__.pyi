from .data.observations import Observations as Observations
from .fits.fitting import fit as fit
from .fits.fixed_points import FixedPoint as FixedPoint
from .fits.result import Fit as Fit
from .fits.result import load as load
from .simulation.paths import simulate as simulate
from .support.errors import InputError as InputError
from .version import __version__ as __version__
