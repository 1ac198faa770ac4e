# Conveniences only. What a study relies on is set in driftlab/study/running/engine.py.
show-failed-logs: true
scheduler: greedy
