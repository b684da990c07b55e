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

READS, KILLS = (10_000, 200) if os.environ.get("SQLMINE_SOAK") == "full" else (500, 20)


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
    marks, kills, done = [], 0, threading.Event()

    def read(level):
        for mark in soak.reads(lab.url_for(analyst), level):
            marks.append(mark)
            if done.is_set():
                return

    def started(url):
        trainer = forks.Process(target=soak.run_trainer, args=[url])
        trainer.start()
        return trainer

    trainers = dict(zip(urls, map(started, urls), strict=True))
    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(read, level) for level in soak.LEVELS]
        try:
            while (len(marks) < READS or kills < KILLS) and not any(reader.done() for reader in readers):
                time.sleep(random.uniform(0, 1.2))
                url = random.choice(urls)
                trainers[url].kill(), trainers[url].join()
                assert trainers[url].exitcode == -signal.SIGKILL
                trainers[url], kills = started(url), kills + 1
        finally:
            done.set()
            for trainer in trainers.values():
                trainer.kill(), trainer.join()
    for reader in readers:
        reader.result()
    print(f"{len(marks):,} reads of {len(set(marks))} versions, and {kills} kills")
    assert len(set(marks)) > 1
    while lab.column(f"SELECT pid FROM pg_stat_activity WHERE usename ~ '_{lab.schema}$'"):
        time.sleep(0.05)
    soak.train(lab.db)
    assert lab.version_objects() == lab.live_ids()
    assert lab.column("SELECT relname::text FROM pg_class WHERE relpersistence <> 'p'") == []
    assert lab.column("SELECT count(*) FROM sqlmine_models WHERE active") == [1]
