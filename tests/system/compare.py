"""Do two runs of a study hold the same numbers? Usage: compare.py FOLDER FOLDER [TOLERANCE]"""

import sys

import pandas as pd

first, second = (pd.read_parquet(f"{folder}/replicates.parquet") for folder in sys.argv[1:3])
tolerance = float(sys.argv[3]) if sys.argv[3:] else 0.0
assert first["status"].eq("ok").all(), (
    first[["estimator", "error", "traceback"]].dropna(thresh=2).values
)
scores = ["model", "noise", "estimator", "replicate", "risk", "l2_risk"]
pd.testing.assert_frame_equal(first[scores], second[scores], rtol=tolerance, atol=0)
agreement = f"within {tolerance:g}" if tolerance else "exactly"
print(f"{len(first)} replicates of {', '.join(first['estimator'].unique())} agree {agreement}.")
