"""Every kind of field that can be fitted. A saved fit tells them apart by their `kind`."""

from driftlab.models.features import FeatureField
from driftlab.models.parametric import ParametricField
from driftlab.models.splines import SplineField

Fitted = SplineField | FeatureField | ParametricField
