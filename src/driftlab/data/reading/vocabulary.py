"""Patterns for the names that people give their columns, in lower case and without punctuation."""

SECONDS = {
    "second": 1.0,
    "minute": 60.0,
    "hour": 3600.0,
    "day": 86_400.0,
    "week": 7 * 86_400.0,
    "year": 365.25 * 86_400.0,
}
SHORT_UNITS = {
    "s": "second",
    "sec": "second",
    "min": "minute",
    "h": "hour",
    "d": "day",
    "yr": "year",
}
UNIT = r"[fpnuµμm]?s|m?secs?|(milli)?seconds?|mins?|minutes?|h|hrs?|hours?|days?|k?yrs?|years?|ka"
AGE = r"(.* )?(age|bp|b2k|ago|before present)( .*)?"
# These two are sought anywhere in a label, its unit included.
AGE_UNIT = r"(?<![a-z])([kmg](a|ya?|yrs?)|cal)(?![a-z])"
BEFORE_PRESENT_UNIT = r"(?<![a-z])(k?a?bp|b\.p\.|b2k|ago|before present)(?![a-z])"
TIME = (
    rf"(t|times?|date|date ?time|time ?stamp|position t|elapsed( time)?|zeit|datum|temps)"
    rf"( ({UNIT}|[km]yr?|ma))?|seconds|years?|days?"
)
FRAME = r"frames?( (id|no|nr|number|index))?|slice"
COUNTER = r"index|idx|i|n|no|nr|row|sample|step|id|spot id|unnamed 0"
TRACK = (
    r"(track|traj|trajectory|particle|path|cell|bead|run|replicate|series) ?(id|no|nr|number)?|id"
)
COORDINATE = r"(position |pos )?([xyz]|x\d+)( (position|pos|[nuµμmc]?m|px))?"
