"""Trainers are killed as they change a model, while readers score. SQLMINE_SOAK=full: 10,000 reads and 200 kills."""

import multiprocessing
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import soak

READS, KILLS = (10_000, 200) if os.environ.get("SQLMINE_SOAK") == "full" else (500, 12)


@pytest.mark.postgres
def test_every_read_gives_one_versions_answers(on_postgres):
    lab, team = on_postgres, on_postgres.role("team")
    urls = [lab.url_for(lab.role(name, f"IN ROLE {team}")) for name in ("ann", "bo")]
    analyst = lab.role("analyst")
    lab.table({"x": list(range(soak.ROWS))}, "t")
    lab.db.sql(f"ALTER SCHEMA {lab.schema} OWNER TO {team}")
    soak.train(lab.db)
    lab.db.grant("m", analyst)
    lab.db.sql("CREATE VIEW seen AS SELECT sqlmine_predict('m', t) AS label FROM t; GRANT SELECT ON t, seen TO PUBLIC")
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload([soak.__name__])
    marks, kills, failed = [], [], threading.Event()

    def going():
        return not failed.is_set() and (len(marks) < READS or len(kills) < KILLS)

    def read(level):
        for mark in soak.reads(lab.url_for(analyst), level):
            marks.append(mark)
            if not going():
                return

    def kill(url):
        while going():
            trainer = forks.Process(target=soak.run_trainer, args=[url])
            trainer.start()
            trainer.join(random.uniform(0.05, 2.5))
            trainer.kill(), trainer.join()
            assert trainer.exitcode == -signal.SIGKILL
            kills.append(trainer.pid)

    with ThreadPoolExecutor(6) as pool:
        jobs = [*(pool.submit(read, level) for level in soak.LEVELS), *(pool.submit(kill, url) for url in urls)]
        for job in jobs:
            job.add_done_callback(lambda done: done.exception() and failed.set())
    for job in jobs:
        job.result()
    print(f"{len(marks):,} reads of {len(set(marks))} versions, and {len(kills)} kills")
    assert len(set(marks)) > 1
    while lab.column(f"SELECT pid FROM pg_stat_activity WHERE usename ~ '_{lab.schema}$'"):
        time.sleep(0.05)
    soak.train(lab.db)
    assert lab.version_objects() == lab.live_ids()
    assert lab.column("SELECT relname::text FROM pg_class WHERE relpersistence <> 'p'") == []
    assert lab.column("SELECT count(*) FROM sqlmine_models WHERE active") == [1]
