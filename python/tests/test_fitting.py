"""A fit's warnings, progress, threads and interruption."""

import os
import signal
import subprocess
import sys
import threading
import warnings
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpstack import FitWarning, GPRegressor, Progress


def test_warnings_have_a_class_a_kind_and_the_callers_line(rows: Any) -> None:
    with pytest.warns(FitWarning) as caught:
        model = GPRegressor("exact", depth=3).fit(rows[0], np.random.default_rng(1).normal(size=80))
    assert [str(warning.message) for warning in caught] == model.report_.warnings
    assert {"no_better_than_constant", "ignored_option"} <= {warning.message.kind for warning in caught}
    assert {warning.filename for warning in caught} == {__file__}
    assert "does not read depth" in str(model.report_)


def test_a_sound_fit_is_silent(rows: Any, capsys: pytest.CaptureFixture[str]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert GPRegressor("exact").fit(*rows).report_.converged
    assert capsys.readouterr() == ("", "")


def test_the_bar_counts_the_steps(rows: Any, capsys: pytest.CaptureFixture[str]) -> None:
    GPRegressor("deep", steps=12, verbose=True).fit(*rows)
    assert "12/12" in capsys.readouterr().err


def test_a_stopped_fit_resumes(rows: Any) -> None:
    model = GPRegressor("deep", steps=30, warm_start=True).fit(*rows, callback=lambda now: now.step < 10)
    assert (model.report_.stop, model.report_.steps) == ("callback", 10)
    assert_array_equal(model.fit(*rows).predict(rows[0]), GPRegressor("deep", steps=30).fit(*rows).predict(rows[0]))


def test_a_warm_start_heeds_a_change_of_model(rows: Any) -> None:
    model = GPRegressor("exact", warm_start=True).fit(*rows)
    assert model.set_params(model="neighbours").fit(*rows).kind_ == "neighbours"


@pytest.mark.parametrize("model", ["auto", "exact", "deep"])
def test_a_callbacks_error_reaches_the_caller(rows: Any, model: str) -> None:
    with pytest.raises(ZeroDivisionError):
        GPRegressor(model).fit(*rows, callback=lambda now: now.step / 0 > 1)


@pytest.mark.skipif(not os.path.isdir("/proc/self/task") or os.cpu_count() == 1, reason="it counts Linux's threads")
def test_n_jobs_sets_the_threads_and_not_the_result() -> None:
    script = """if True:
        import os, numpy, gpstack
        x = numpy.random.default_rng(0).random((500, 2))
        before = len(os.listdir("/proc/self/task"))
        for jobs in 1, 2:
            total = gpstack.GPRegressor("exact", steps=2, n_jobs=jobs).fit(x, x[:, 0]).predict(x).sum()
            print(len(os.listdir("/proc/self/task")) - before, repr(total))"""
    one, two = map(str.split, subprocess.check_output([sys.executable, "-c", script], text=True).splitlines())
    assert (one[0], two[0], one[1]) == ("0", "1", two[1])


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
@pytest.mark.parametrize("options", [{"model": "deep", "steps": 10**9}, {"restarts": 1000}, {"effort": 100}], ids=str)
def test_another_thread_runs_during_a_fit_and_ctrl_c_stops_it(rows: Any, options: dict[str, Any]) -> None:
    """These fits would run for many minutes. The timer can send its signal only if they release the GIL."""
    x = np.random.default_rng(0).random((3000, 5))
    model = GPRegressor("exact").fit(*rows)
    before = model.predict(rows[0])
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            model.set_params(**{"model": None, **options}).fit(x, np.sin(9 * x).sum(axis=1))
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert_array_equal(model.predict(rows[0]), before)


def test_progress_is_told_each_step(rows: Any) -> None:
    told: list[Progress] = []
    model = GPRegressor("deep", steps=5).fit(*rows, callback=told.append)
    assert [(now.step, now.steps) for now in told] == [(step, 5) for step in range(1, 6)]
    assert [now.objective for now in told] == model.report_.history
