"""A saved recording of PyTorch opens where PyTorch is not installed."""

import json

import pytest

import workbench as wb

torch = pytest.importorskip("torch")

READER = """
import json, sys
sys.modules["torch"] = None  # Importing it now raises an error.
rec = wb.load(PATH)
found = {"report": str(wb.explain(rec)), "weight": rec.value("0.weight").tolist()}
for view in ("graph", "tape", "placement"):
    wb.show(rec, view=view).save(page := f"{PATH}.{view}.html")  # which asks for all that it can
    found[view] = wb.show(rec, view=view)._repr_mimebundle_()[0]["text/plain"]
wb.show(wb.explain(rec)).save(f"{PATH}.report.html")
print(json.dumps(found))
"""


def test_every_view_and_the_report_are_as_they_were(run_python, tmp_path):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.ReLU(inplace=True))
    optimizer, weight = torch.optim.Adam(model.parameters()), model[0].weight.tolist()
    with wb.record() as rec:
        loss = (model(torch.randn(5, 3)) * 0).sum().sqrt()
        loss.backward()
        optimizer.step()
        loss.item()
    wb.save(path := tmp_path / "step.wb", rec)

    found = json.loads(run_python(READER.replace("PATH", repr(str(path)))))
    assert "sqrt" in found["report"]
    assert (found["report"], found["weight"]) == (str(wb.explain(rec)), weight)
    for view in ("graph", "tape", "placement"):
        assert found[view] == wb.show(rec, view=view)._repr_mimebundle_()[0]["text/plain"]
