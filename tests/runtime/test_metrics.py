import math
import threading
import time

import numpy as np
import pytest

import workbench as wb
from workbench.metrics import Counter, Gauge, Histogram, read

pytestmark = pytest.mark.usefixtures("own_metrics")


@pytest.fixture
def two_cpus():
    wb.set_logical_cpus(2)
    yield
    wb.set_logical_cpus(1)


def in_threads(work, count=4):
    threads = [threading.Thread(target=work) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def growth(name, work, **labels):
    before = read(name, **labels)
    work()
    after = read(name, **labels)
    if isinstance(after, float):
        return after - before
    buckets = {bound: n - before.buckets[bound] for bound, n in after.buckets.items()}
    return wb.metrics.Distribution(after.sum - before.sum, buckets)


def test_a_counter_has_a_series_for_each_set_of_labels():
    seen = Counter("seen_total", "Samples.", ["phase", "shard"])
    train = seen.labels(phase="train")
    train.labels(shard=0).inc()
    train.labels(shard=1).inc(2.5)
    seen.labels(shard="0", phase="test").inc(wb.asarray(4))
    assert (seen.value, train.value, seen.labels(shard=0).value) == (7.5, 3.5, 5)
    assert read("seen_total", phase="test") == 4
    assert read("seen_total", phase="never") == 0
    series = {("test", "0"): 4, ("train", "0"): 1, ("train", "1"): 2.5}
    reading = wb.metrics.Reading("seen_total", "counter", "Samples.", ("phase", "shard"), series)
    assert wb.metrics.collect()["seen_total"] == reading
    assert repr(train) == "<Counter seen_total phase='train': 3.5>"


def test_a_gauge_goes_both_ways_and_can_hold_nan():
    loss = Gauge("loss")
    loss.set(np.float32(2))
    loss.inc()
    loss.dec(0.5)
    assert loss.value == 2.5
    loss.set(math.nan)
    assert math.isnan(loss.value)


def test_a_bucket_includes_its_upper_bound_and_the_sum_stays_finite():
    norms = Histogram("norms", buckets=[1, 2])
    assert math.isnan(norms.value.mean)
    for value in (-1, 1, 1.5, 2, 7, math.nan, math.inf, -math.inf):
        norms.observe(value)
    assert norms.value == wb.metrics.Distribution(10.5, {1: 3, 2: 2, math.inf: 3})
    assert norms.value.count == 8


def test_time_observes_blocks_and_calls_even_if_they_raise(monkeypatch):
    seconds = Histogram("step_seconds")
    monkeypatch.setattr(time, "perf_counter", iter([0, 1, 10, 12, 20, 24]).__next__)
    with pytest.raises(KeyError), seconds.time():
        raise KeyError
    step = seconds.time()(lambda: None)
    step()
    step()
    assert (seconds.value.count, seconds.value.sum) == (3, 7)


def test_a_cell_can_define_its_metric_again():
    Counter("steps", labels="phase").labels(phase="a").inc()
    old = Counter("steps", labels=["phase"]).labels(phase="a")
    assert old.value == 1
    with pytest.raises(ValueError, match=r"already exists, with other labels; wb.metrics.remove"):
        Counter("steps")
    with pytest.raises(ValueError, match="another kind"):
        Gauge("steps", labels="phase")
    wb.metrics.remove("steps")
    Gauge("steps")
    old.inc()
    assert (old.value, read("steps")) == (2, 0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Counter("train/loss"), ValueError, "Counter: the name must be a letter and then"),
        (lambda: Counter(3), TypeError, "the name must be a str, not int"),
        (lambda: Counter("a" * 201), ValueError, "201 characters, and the most is 200"),
        (lambda: Gauge("wb_mine"), ValueError, "'wb_' are the runtime's"),
        (lambda: Gauge("a", ["x"]), TypeError, "the description must be a str"),
        (lambda: Gauge("a", labels=["x", "x"]), ValueError, "repeat a name"),
        (lambda: Gauge("a", labels=["le"]), ValueError, "keeps the label 'le'"),
        (lambda: Gauge("a", labels=list("abcdefghi")), ValueError, "at most 8 labels"),
        (lambda: Histogram("a", buckets=10), TypeError, "a list of upper bounds, not int"),
        (lambda: Histogram("a", buckets="15"), TypeError, "a list of upper bounds, not str"),
        (lambda: Histogram("a", buckets=[]), ValueError, "from 1 to 64 finite bounds"),
        (lambda: Histogram("a", buckets=range(10**12)), ValueError, "from 1 to 64 finite bounds"),
        (lambda: Histogram("a", buckets=[2, 1]), ValueError, "must be finite and rise"),
        (lambda: Histogram("a", buckets=[math.nan]), ValueError, "must be finite and rise"),
        (lambda: [Histogram("a"), Gauge("a_sum")], ValueError, "both 'a_sum' and 'a' as 'a_sum'"),
        (lambda: [Counter("a"), Counter("a_total")], ValueError, "Prometheus would know both"),
        (lambda: Counter("a").inc(-1), ValueError, "a: a counter goes up by a finite amount"),
        (lambda: Counter("a").inc(math.nan), ValueError, "not by nan"),
        (lambda: Gauge("a").set("3"), TypeError, "a: needs a number, not str"),
        (lambda: Gauge("a", labels="x").set(1), ValueError, r"first, with .labels\(x=...\)"),
        (lambda: Gauge("a", labels="x").labels(y=1), ValueError, "a: cannot set 'y'"),
        (lambda: Gauge("a", labels="x").labels(x="v" * 201), ValueError, "'x' has 201 characters"),
        (lambda: read("absent"), ValueError, "read: there is no metric named 'absent'"),
        (lambda: read("wb_ops_total", kind="add"), ValueError, "has no label 'kind'"),
        (lambda: wb.metrics.remove("wb_ops_total"), ValueError, "are the runtime's"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_series_and_metrics_have_limits():
    losses = Gauge("loss", labels="step")
    for step in range(2000):
        losses.labels(step=step).set(1)
    with pytest.raises(ValueError, match="loss: a metric has at most 2000 sets of label values"):
        losses.labels(step=2000)
    losses.labels(step=0).inc()
    assert losses.value == 2001
    for number in range(1000 - len(wb.metrics.collect())):
        Gauge(f"g{number}")
    with pytest.raises(ValueError, match="at most 1000 metrics"):
        Gauge("one_more")


def test_the_runtime_past_the_limit_counts_under_other(run_python):
    script = """
        x = wb.ones(2)
        before = wb.metrics.read("wb_ops_total")
        for number in range(2100):
            wb.register_op(f"op{number}", lambda x: x)(x)
        series = wb.metrics.collect()["wb_ops_total"].series
        print(len(series), sum(series.values()) - before, series["other", "other"] > 100)
    """
    assert run_python(script) == "2000 2100.0 True"


def test_ops_are_counted_exactly_by_threads_that_have_ended():
    x, mine = wb.ones(4), Counter("mine")

    def work():
        for _ in range(5000):
            x + x
            mine.inc()

    for _ in range(2):  # The second threads take over the tallies of the first.
        assert growth("wb_ops_total", lambda: in_threads(work), op="add", device="cpu:0") == 20000
    assert mine.value == 40000


def test_only_new_results_count_as_bytes():
    x = wb.ones((10, 10))

    def in_place():
        nonlocal x
        x += 1

    assert growth("wb_op_bytes_total", lambda: x * x) == 400
    assert growth("wb_op_bytes_total", lambda: x.T) == 0
    assert growth("wb_op_bytes_total", in_place) == 0
    assert growth("wb_ops_total", in_place, op="add") == 1


def test_an_op_that_fails_is_not_counted():
    x, index = wb.ones(3), wb.asarray([5])
    before = read("wb_ops_total")
    with pytest.raises(IndexError):
        x[index]
    assert read("wb_ops_total") == before


def test_every_slow_call_is_timed():
    nap = wb.register_op("nap", lambda x: time.sleep(0.001) or x)
    x = wb.ones(2)
    times = growth("wb_op_seconds", lambda: [nap(x) for _ in range(5)], op="nap")
    assert times.count == 5
    assert times.sum >= 0.005


def test_samples_of_quick_calls_stand_for_all_of_them():
    x = wb.ones(4)
    times = growth("wb_op_seconds", lambda: [x - x for _ in range(10000)], op="subtract")
    assert abs(times.count - 10000) < 83


def test_transfers_and_memory_are_by_device(two_cpus):
    here, there = wb.ones(1000), wb.ones(1000, device="cpu:1")
    route = {"source": "cpu:1", "destination": "cpu:0", "reason": "implicit"}
    assert growth("wb_transfers_total", lambda: here + there, **route) == 1
    assert growth("wb_transfer_bytes_total", lambda: here + there, **route) == 4000
    assert growth("wb_ops_total", lambda: there * there, op="multiply", device="cpu:1") == 1
    assert read("wb_device_bytes", device="cpu:1") == there.device.nbytes >= 4000
    assert read("wb_allocator_bytes", state="live") >= 8000


@pytest.mark.parametrize("is_queued", [False, True])
def test_a_copy_counts_on_the_device_where_a_recording_has_it(is_queued, two_cpus):
    def copy():
        with wb.record() as recording, wb.asynchronous(is_queued):
            x.to_device("cpu:1")
        wb.synchronize()
        assert [node.device for node in recording.nodes] == ["cpu:1"]

    x = wb.ones(1000)
    assert growth("wb_ops_total", copy, op="to_device", device="cpu:0") == 0
    assert growth("wb_ops_total", copy, op="to_device", device="cpu:1") == 1
    assert growth("wb_op_bytes_total", copy, op="to_device", device="cpu:1") == 4000


@pytest.mark.parametrize("size", [4, 100_000], ids=["inline", "on threads"])
def test_queued_and_parallel_ops_count_once_where_they_ran(size, two_cpus):
    x = wb.ones(size, device="cpu:1")
    packed = wb.ParallelDevice(["cpu:0", "cpu:1"]).pack([x, x])

    def queued():
        with wb.asynchronous():
            for _ in range(50):
                x * x
                read("wb_ops_total")
        wb.synchronize()

    assert growth("wb_ops_total", queued, op="multiply", device="cpu:1") == 50
    assert growth("wb_ops_total", lambda: packed * packed, op="multiply") == 2
    assert growth("wb_op_bytes_total", lambda: packed * packed, device="cpu:1") == 4 * size
