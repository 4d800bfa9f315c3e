"""The tape view of a PyTorch recording, as the browser receives it."""

import json

import torch

import workbench as wb
from workbench._analysis.backward.steps import Stepper
from workbench._analysis.backward.sweeps import sweeps
from workbench._views.base import registry
from workbench._views.base.protocol import MIME_TYPE


class Steps:
    """The steps of one backward pass, by default the latest."""

    def __init__(self, recording, index=-1):
        self.recording = recording
        self.data, _ = wb.show(recording, "tape")._repr_mimebundle_()
        self.snapshot = json.loads(json.dumps(self.data, allow_nan=False))[MIME_TYPE]
        self.outline = self.snapshot["passes"][0]
        self.outline = self.outline if index == -1 else self.ask("pass", wanted=index)["pass"]
        self._stepper = Stepper(recording, sweeps(recording)["reverse"][index])

    def ask(self, method, /, **args):
        args |= {name: self.outline[name] for name in ("mode", "stamp", "index")}
        response, _ = registry.respond(
            {"view": self.snapshot["id"], "method": method, "args": args}
        )
        assert "error" not in response, response
        return json.loads(json.dumps(response["result"], allow_nan=False))

    def __len__(self):
        return self.outline["length"]

    def __getitem__(self, number):
        return self.ask("step", number=range(len(self))[number], checked=True)["step"]

    def of(self, op):
        return next(step for step in self if step["op"] == op)

    def tensor(self, key):
        found = self._stepper.tensor(key)
        return None if found is None else torch.tensor(found.numpy().copy())

    def term(self, outgoing):
        return self.tensor(outgoing["quantity"]["key"])

    def symbols(self, step):
        return {x["symbol"]: self.tensor(x["key"]) for x in (*step["incoming"], *step["saved"])}


def told(step):
    """Its lines, as the view writes them."""
    return [step["call"]] + [
        f"{x['quantity']['symbol']} {'+=' if x['sum'] else '='} {x['formula']}"
        for x in step["outgoing"]
    ]
