import numpy as np

import rlrun
from benchmarks.baselines import page
from benchmarks.baselines.rows import Row, rows
from benchmarks.baselines.runs import settings_of
from rlrun.reports import baselines


def test_what_ships_was_trained_with_todays_settings():
    """If this fails, `python -m benchmarks.baselines` trains the row again."""
    known, stored = {row.name: row for row in rows()}, baselines.stored()
    assert stored
    for each in stored:
        assert {run["settings"] for run in each.runs.values()} == {settings_of(known[each.name])}
        assert np.isfinite(each.curves[1]).all() and each.curves[0][-1] < each.steps


def test_a_report_draws_those_of_its_own_environment_when_asked(train, cli):
    walker = train("algo=random", "env=walker2d", "steps=100", "log.every=20", "eval.episodes=1")
    assert "ppo, stored (defaults" in rlrun.report(walker, baselines=True).html
    assert baselines.for_run({"env.id": "Walker2d-v4"}) == []
    status, printed = cli("report", walker.dir, "--baselines", "--metric", "train/length")
    assert status == 2 and "returns only" in printed


def test_the_page_never_mixes_the_minutes_of_two_machines(tmp_path):
    def stored(row, *timings):
        runs = {
            str(seed): {"score": seed, "minutes": minutes, "machine": machine, "training": [0, 1]}
            for seed, (machine, minutes) in enumerate(timings)
        }
        return baselines.Baseline(row.name, "", {}, row.algo, row.steps, runs)

    first, second, third = (Row(algo, "hopper", 1000, 2) for algo in ("sac", "td3", "tqc"))
    (tmp_path / "curves").mkdir()
    (tmp_path / "baselines.md").write_text("<!-- a -->\n" * 4)
    results = [stored(first, ("Slow", 40), ("Quick", 2)), stored(second, ("Quick", 3))]
    page.rewrite(tmp_path, [first, second, third], results)
    _, slow, quick = (tmp_path / "baselines.md").read_text().split("Timed on ")
    assert slow.startswith("Slow") and "| 0: 0, 1: 1 | 40 |" in slow and "td3" not in slow
    assert quick.startswith("Quick") and "| 0: 0 | 3 |" in quick and f"**Not run:** `{third.name}`" in quick
