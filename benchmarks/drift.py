"""Checking rows for drift, beside scoring them. It should cost at most three times as much."""

from harness import QUICK, Line, timed


def drift(bench):
    for algorithm, options in (QUICK | {"boosting": {}}).items():
        model = bench.db.train(algorithm, "million", target="label", algorithm=algorithm, **options)
        scoring, _ = bench.query(f"SELECT sqlmine_predict('{algorithm}', t) FROM million t")
        ways = {
            "sqlmine_drift": bench.query(f"FROM sqlmine_drift('{algorithm}', million)"),
            "drift": timed(lambda model=model: model.drift("million")),
        }
        for way, (seconds, report) in ways.items():
            remark = f"{sum(report['drifted'].to_pylist())} drifted"
            yield Line(f"`{way}`, {algorithm}", "million", seconds, "scoring the rows", scoring, remark=remark)


BENCHMARKS = (drift,)
