"""Living in one process with other packages, threads, forks and signals."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import assert_svd_meets, decaying
from threadpoolctl import threadpool_limits

import rangeholder as rh

START = """
import numpy as np
a = 1 / (1 + np.add.outer(np.arange(1500.0), np.arange(1200.0)))
def ours(_=None):
    import rangeholder as rh
    u, s, vh = f = rh.svd(a, tol=1e-6)
    assert np.linalg.norm(a - (u * s) @ vh) <= 1e-6 * np.linalg.norm(a)
    return f
def theirs():
    import sklearn.cluster, torch
    torch.linalg.qr(torch.from_numpy(a).exp())
    sklearn.cluster.KMeans(3, n_init=1).fit(a)
def flat():
    import scipy.sparse as sp
    return sp.random_array((30000, 30000), density=1e-3, format="csr", rng=0)
"""


def run(program):
    """A hang shows as the time limit, and a crash as the exit status."""
    done = subprocess.run(
        [sys.executable, "-c", START + textwrap.dedent(program)],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("order", ["ours(); theirs()", "theirs(); ours()"])
def test_other_packages_before_or_after_us_and_then_a_fork(order):
    done = run(f"""
        import multiprocessing, rangeholder as rh
        {order}
        kept = ours(), rh.HouseholderQr(a), rh.StreamingSvd(rank=1)
        def threads(_):
            ours()
            return rh.info()["threads"]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(threads, range(2)) == [rh.info()["threads"]] * 2
        ours(); theirs()
    """)
    assert done.stderr == ""


def test_a_first_call_in_a_child_whose_parent_has_used_openmp():
    done = run("""
        import multiprocessing, torch
        theirs()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(ours).converged
        print(torch.get_num_threads())
    """)
    assert ("uses one thread" in done.stderr) == (int(done.stdout) > 1)


def test_a_fork_and_an_exit_while_daemon_threads_compute():
    done = run("""
        import os, threading, time, warnings, rangeholder as rh
        warnings.simplefilter("ignore", DeprecationWarning)
        def forever(call):
            while True:
                call()
        x, small = flat(), np.eye(3)
        for call in (lambda: rh.svd(x, tol=0.5), lambda: rh.svd(small, rank=1)):
            threading.Thread(target=forever, args=(call,), daemon=True).start()
        time.sleep(0.5)
        if os.fork() == 0:
            os._exit(0 if rh.svd(a, tol=1e-6).converged else 1)
        assert os.wait()[1] == 0
    """)
    assert done.stderr == ""


def test_an_exit_while_a_daemon_thread_is_in_a_callback_and_a_handler_waits_for_another():
    done = run("""
        import atexit, queue, threading, time, rangeholder as rh
        def dawdle(rank, error):
            while True:
                time.sleep(0.001)
        def work():
            while jobs.get():
                ours()
                jobs.task_done()
        jobs = queue.Queue()
        atexit.register(lambda: (jobs.put(True), jobs.join(), print("waited")))
        for call in (work, lambda: rh.qb(a, tol=1e-6, progress=dawdle)):
            threading.Thread(target=call, daemon=True).start()
        time.sleep(0.5)
    """)
    assert (done.stdout, done.stderr) == ("waited\n", "")


def test_ctrl_c_stops_a_long_call_that_lets_other_threads_run():
    run("""
        import os, signal, threading, rangeholder as rh
        x = flat()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for call in (rh.svd, rh.qb, rh.interpolative, rh.pod):  # Each would take many minutes.
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                call(x, rank=12000)
            except KeyboardInterrupt:
                ours()
            else:
                raise AssertionError(call)
    """)


def test_threads_share_the_library_and_one_stream():
    matrices = [decaying(500, 300, seed=seed) for seed in range(4)]
    stream = rh.StreamingSvd(tol=1e-9)

    def work(a):
        stream.append(a[:, :10])
        return rh.svd(a, tol=1e-6, progress=lambda rank, error: None)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, matrices * 3))
    for a, f in zip(matrices * 3, results, strict=True):
        assert_svd_meets(f, a, 1e-6)
    assert stream.svd().norm == pytest.approx(np.linalg.norm([a[:, :10] for a in matrices * 3]))


def test_a_limit_on_threads_is_kept():
    a = decaying(900, 600)
    rh.info()
    with threadpool_limits(1):
        assert rh.info()["threads"] == 1
        assert_svd_meets(rh.svd(a, tol=1e-6), a, 1e-6)


def test_only_numpy_is_needed():
    run("""
        import sys
        ours()
        assert not {"scipy", "sklearn", "torch", "typing_extensions"} & sys.modules.keys()
    """)
