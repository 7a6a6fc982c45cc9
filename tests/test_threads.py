import threading

from hushtable.base.threads import in_threads


def test_dropping_the_results_never_waits_for_a_running_job():
    has_started, may_end, has_ended = (threading.Event() for _ in range(3))

    def job(number):
        if number:
            has_started.set()
            may_end.wait(5)
            has_ended.set()

    results = in_threads(job, range(2), threads=2, wait=True)
    next(results)
    has_started.wait(5)
    results.close()
    assert not has_ended.is_set()
    may_end.set()
