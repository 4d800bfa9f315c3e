import json
import weakref

import workbench as wb
from workbench._analysis import notebook
from workbench._views.base import channel, registry, retention
from workbench._views.sidebar import inventory as sidebar


def listing(**namespace):
    return json.loads(json.dumps(sidebar.inventory(notebook.roots(namespace, {}))))


def held_by(inventory):
    return {row["name"]: row["holders"] for row in inventory["tensors"]}


def open_row(row):
    channel.listen()
    return registry.respond({"view": "sidebar", "method": "open", "args": {"key": row["key"]}}).data


def test_tensors_are_listed_largest_first_with_what_holds_them():
    x, shown, w = wb.ones((4, 8)), wb.ones(300), wb.Variable(wb.ones(8))
    with wb.GradientTape() as tape:
        x * w
    inventory = listing(x=x, same=x, batch={"w": [w]}, t=tape, _oh={7: shown, 8: x}, _7=shown, _=x)
    assert list(held_by(inventory).items()) == [
        ("Out[7]", ["Out[7]"]),
        ("x", ["x", "same", "Out[8]", "t (tape)"]),
        ("batch['w'][0]", ["batch", "t (tape)"]),
    ]
    row = inventory["tensors"][1]
    facts = [row[key] for key in ("shape", "dtype", "device", "nbytes")]
    assert facts == [[4, 8], "float32", "cpu:0", 128]


def test_modules_and_optimisers_are_looked_into():
    model = wb.nn.Sequential(wb.nn.Linear(2, 3, bias=False))
    found = held_by(listing(opt=wb.optim.Adam(model.parameters()), model=model))
    assert found["model[0].weight"] == ["opt", "model"]
    assert found["0.weight.exp_avg in opt"] == ["opt"]


def test_a_view_is_a_holder_and_has_a_row_only_for_a_value_that_nothing_else_has():
    w = wb.Variable(wb.ones(8))
    view = wb.show(w)
    assert held_by(listing(view=view, w=w)) == {"w": ["w", "view"]}
    w += 1
    assert held_by(listing(view=view, w=w)) == {"w": ["w"], "tensor in view": ["view"]}


def test_shared_storage_counts_once():
    x = wb.ones((100, 10))
    inventory = listing(x=x, row=x[0], other=wb.ones(5))
    assert inventory["devices"][0] == {"name": "cpu:0", "tensors": 3, "nbytes": 4020}
    assert [(row["shared"], row["storage"]) for row in inventory["tensors"]] == [
        (True, 4000),
        (True, 4000),
        (False, 20),
    ]
    assert inventory["allocator"]["live"] >= 4000


def test_recordings_are_listed_newest_first():
    x = wb.Variable([1.0, 2.0])
    with wb.GradientTape() as tape:
        x * x
    with wb.record() as rec:
        wb.sin(wb.ones(3))
        newest, older, *_ = listing(rec=rec, tape=tape)["recordings"]
    assert (newest["name"], newest["open"], newest["ops"]) == ("rec", True, len(rec.nodes))
    assert (older["name"], older["origin"]) == ("tape", "tape")
    assert older["nbytes"] == tape.recording.nbytes
    assert open_row(older)["result"]["kind"] == wb.show(tape)._snapshot()["kind"]


def test_a_row_opens_its_tensor_and_does_not_keep_it():
    x = wb.ones((500, 500))
    (row,) = listing(x=x)["tensors"]
    assert listing(x=x)["tensors"][0]["key"] == row["key"]
    assert list(open_row(row)["result"]["shape"]) == [500, 500]
    weak = wb._core.WeakValue(x), weakref.ref(x)
    del x
    assert (weak[0].get(), weak[1]()) == (None, None)
    assert "no longer holds" in open_row(row)["error"]


def test_what_outputs_keep_is_counted_and_can_be_released(output_of):
    retention.release_all()
    x = wb.ones((500, 500))
    output_of(x), output_of(x), output_of(x * 2)
    inventory = listing(x=x)
    assert (inventory["held"], held_by(inventory)) == (2 * x.nbytes, {"x": ["x", "an output"]})
    sidebar.HANDLERS["release"]()
    after = listing(x=x)
    assert (after["held"], held_by(after)) == (0, {"x": ["x"]})
    assert inventory["allocator"]["live"] - after["allocator"]["live"] >= x.nbytes


def test_searching_runs_no_code_of_the_users_and_ends():
    class Touchy(dict):
        def __getattribute__(self, name):
            raise AssertionError(name)

    loop = [wb.ones(1)]
    loop.append(loop)
    many = [wb.ones(2) for _ in range(300)]
    inventory = listing(touchy=Touchy(x=wb.ones(3)), loop=loop, numbers=[0.5] * 10**6, many=many)
    assert inventory["tensors"][0]["name"] == "touchy['x']"
    assert (len(inventory["tensors"]), inventory["omitted"]) == (2, 0)


def test_a_variable_of_many_tensors_is_folded_and_buries_no_other():
    many = [wb.ones(size) for size in range(2, 1202)]
    inventory = listing(many=many, x=wb.ones(1))
    (group,) = inventory["groups"]
    assert (group["name"], group["tensors"], len(group["shown"])) == ("many", 1200, 1000)
    assert group["nbytes"] == sum(each.nbytes for each in many)
    assert group["shown"][0]["name"] == "many[1199]"
    assert list(held_by(inventory)) == ["x"]


def test_only_the_largest_of_many_variables_are_listed():
    inventory = listing(**{f"x{size}": wb.ones(size) for size in range(300)})
    assert (inventory["tensors"][-1]["name"], inventory["omitted"]) == ("x100", 100)


def test_metrics_list_the_users_first_and_only_their_largest_series(request):
    loss = wb.metrics.Gauge("loss", labels="layer")
    request.addfinalizer(lambda: wb.metrics.remove("loss"))
    for layer, value in enumerate([*range(10), float("nan"), -20]):
        loss.labels(layer=layer).set(value)
    wb.ones(3).sum()
    mine, *runtime = listing()["metrics"]["shown"]
    assert [row["figure"] for row in mine["series"]] == ["NaN", -20, 9, 8, 7, 6, 5, 4]
    assert (mine["series"][0]["labels"], mine["omitted"]) == (["10"], 4)
    ops, seconds, *_ = runtime
    assert (ops["name"], ops["total"]) == ("wb_ops_total", wb.metrics.read("wb_ops_total"))
    times = wb.metrics.read("wb_op_seconds")
    assert (seconds["unit"], seconds["total"]) == ("seconds", times.sum)
    assert sum(seconds["buckets"]["counts"]) == times.count


def test_what_leads_to_the_shell_holds_nothing_by_that(shell):
    shell.run_cell("x = wb.ones(3); ip, names, box = get_ipython(), globals(), [get_ipython()]")
    assert held_by(sidebar.HANDLERS["list"]().data)["x"] == ["x"]


def test_other_names_for_an_output_are_listed_once_out_lets_go(shell):
    shell.run_cell("wb.ones(3)", store_history=True)
    shell.run_cell("Out.clear()", store_history=True)
    assert held_by(sidebar.HANDLERS["list"]().data)["_"] == ["_", "_1"]


def test_flushing_the_outputs_frees_them_with_the_sidebar_closed(shell):
    weak = weakref.ref(shell.run_cell("wb.ones(3)", store_history=True).result)
    channel.listen()
    shell.run_cell("%reset -f out", store_history=True)
    assert weak() is None
    assert shell.run_cell("7", store_history=True).result == shell.user_ns["_"]
