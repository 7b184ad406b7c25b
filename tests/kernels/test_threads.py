"""Threads within threads, and within a search's workers, keep to the cores."""

from joblib import cpu_count
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info

from skancestry import Ridge
from skancestry._kernels import run_each, thread_count
from skancestry.datasets import make_panel


def test_a_worker_thread_starts_no_more():
    assert run_each(lambda _: thread_count(4), 3, n_jobs=2) == [1, 1, 1]


def test_the_workers_of_a_search_share_out_the_cores():
    def most_threads(*_):
        return max(thread_count(), *(pool["num_threads"] for pool in threadpool_info()))

    panel = make_panel(2, 8, 100)
    search = GridSearchCV(Ridge(), {"alpha": [1, 10]}, scoring=most_threads, cv=2, n_jobs=2)
    assert search.fit(panel, panel.labels).best_score_ == max(cpu_count() // 2, 1)
