"""A tensor that is not a plain array of one of our dtypes works, or is labelled for what it is."""

import pytest

import workbench as wb

torch = pytest.importorskip("torch")
nn = torch.nn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NUMBERS = [[0.0, 1.5], [-2.0, 0.0]]


def shown_and_saved(rec, tmp_path):
    wb.save(tmp_path / "odd.wb", rec)
    loaded = wb.load(tmp_path / "odd.wb")
    assert "image/png" in wb.show(loaded)._repr_mimebundle_()[0]
    assert not wb.explain(loaded)
    return loaded


@pytest.mark.parametrize(
    ("convert", "label"),
    [
        (lambda x: x.to(torch.float8_e4m3fn), "float8_e4m3fn"),
        (lambda x: torch.quantize_per_tensor(x, 0.5, 0, torch.qint8), "quantised qint8"),
        (lambda x: x.to_sparse(), "sparse COO"),
        (lambda x: x.to_sparse_csr(), "sparse CSR"),
        (lambda x: x.to_mkldnn(), "oneDNN"),
    ],
)
def test_its_numbers_are_shown_with_its_label(convert, label, tmp_path):
    with wb.record() as rec:
        convert(torch.tensor(NUMBERS))
    loaded = shown_and_saved(rec, tmp_path)
    assert label in loaded.values[-1].note
    assert loaded.value(loaded.values[-1].id).tolist() == NUMBERS


@pytest.mark.parametrize(
    ("make", "label"),
    [
        (lambda: torch.ones(2, 2, device="meta") * 2, "meta"),
        (lambda: torch.empty(2, 2), "uninitialised"),
        (lambda: torch.nested.nested_tensor([torch.ones(1), torch.ones(2)]) * 2, "nested"),
        (lambda: torch.ones(2, dtype=torch.uint8).view(torch.float4_e2m1fn_x2), "float4"),
        (lambda: torch._subclasses.FakeTensorMode().from_tensor(torch.ones(2)) * 2, "FakeTensor"),
    ],
)
def test_one_with_no_numbers_to_show_says_why(make, label, tmp_path):
    with wb.record() as rec:
        make()
    loaded = shown_and_saved(rec, tmp_path)
    result = loaded.nodes[-1].outputs[0]
    assert label in loaded.values[result].note
    assert loaded.value(result) is None


def test_a_model_on_the_meta_device_has_a_graph_of_shapes(tmp_path):
    with torch.device("meta"), wb.record() as rec:
        model = nn.Sequential(nn.Linear(10**5, 10**5), nn.ReLU())
        model(torch.ones(4, 10**5)).sum().backward()
    loaded = shown_and_saved(rec, tmp_path)
    assert [loaded.values[x.outputs[0]].shape for x in loaded.nodes if x.op == "aten.relu"] == [
        (4, 10**5)
    ]
    assert rec.nbytes < 10**4


def test_weights_that_are_not_aligned():
    data = bytearray(b"\0") + torch.tensor(NUMBERS).numpy().tobytes()
    w = torch.frombuffer(data, dtype=torch.float32, offset=1).view(2, 2).requires_grad_()
    assert w.data_ptr() % 4
    for budget in (0, None):
        with wb.record(budget=budget) as rec:
            w.t().sum().backward()
        assert (rec.summary("w").min, rec.summary("w").max) == (-2, 1.5)
    assert rec.value("w").tolist() == NUMBERS


def test_lazy_conjugates_and_signs_and_zeros_with_no_memory():
    z, x = torch.tensor([1 + 2j]), torch.ones(2, requires_grad=True)
    with wb.record() as rec:
        conjugate = z.conj()
        negated = conjugate.imag
        torch.sgn(x).sum().backward()
    assert rec.value("conjugate").tolist() == conjugate.tolist() == [1 - 2j]
    assert rec.value("negated").tolist() == negated.tolist() == [-2]
    assert rec.gradient("x").tolist() == [0, 0]


def test_a_sparse_gradient():
    table = nn.Embedding(4, 2, sparse=True)
    with wb.record() as rec:
        table(torch.tensor([1, 1, 3])).sum().backward()
        torch.optim.SparseAdam(table.parameters()).step()
    assert rec.gradient("weight").tolist() == [[0, 0], [2, 2], [0, 0], [1, 1]]


def test_a_sparse_tensor_that_is_too_large_to_make_dense_is_only_labelled():
    with wb.record() as rec:
        torch.sparse_coo_tensor([[0], [5]], [1.0], (10**6, 10**6)) * 2
    result = rec.values[-1]
    assert ("sparse" in result.note, rec.value(result.id)) == (True, None)


def test_a_quantised_model_and_a_lazy_one(tmp_path):
    torch.manual_seed(0)
    quantised = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(4, 4)))
    lazy = nn.LazyLinear(2)
    with wb.record() as rec:
        out = lazy(quantised(torch.randn(3, 4)))
    loaded = shown_and_saved(rec, tmp_path)
    assert "torch.ops.quantized.linear_dynamic" in [x.op for x in loaded.nodes]
    assert loaded.value("lazy").tolist() == out.tolist()
    assert loaded.value("lazy.weight").tolist() == lazy.weight.tolist()


def test_a_subclass_keeps_its_type_and_sees_the_same_calls():
    seen = []

    class Tagged(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            seen.append(func)
            return super().__torch_function__(func, types, args, kwargs)

    def program():
        x = torch.ones(2, requires_grad=True)
        y = x.as_subclass(Tagged).exp()
        y.sum().backward()
        return y

    program()
    plainly, seen = seen, []
    with wb.record() as rec:
        y = program()
    assert (type(y), seen) == (Tagged, plainly)
    assert rec.value("y").tolist() == y.tolist()
    assert rec.gradient("x").tolist() == y.tolist()
