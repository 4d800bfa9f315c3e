"""The module in which a NaN or an infinity began, from the checks at each module's boundary."""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from workbench._adapters.meter import Health, read
from workbench._adapters.step_log import Call, Probe, StepLog, ancestry
from workbench._analysis.explain.findings import Report
from workbench._analysis.monitor.model import Model

_WORDS = {Health.NAN: "NaN", Health.INFINITY: "inf", Health.MINUS_INFINITY: "-inf"}


class Origin(NamedTuple):
    module: str | None  # Its path. None if it began outside the model.
    sentence: str  # Names stand between backticks.
    is_backward: bool = False


def masking_modules(log: StepLog) -> set[int]:
    """Those that gave -inf. In a step that went well, it was on purpose."""
    return {x.module for x in log.calls if _worst(x.results) == Health.MINUS_INFINITY}


def broken_modules(log: StepLog) -> set[int]:
    return {call.module for call in log.calls if _worst(call.results)}


def refined(known: Origin | None, report: Report, model: Model) -> Origin | None:
    """A report has the very op, where the checks of gradients saw only what two modules shared."""
    path = next((each.module for each in report if each.kind == "nonfinite"), None)
    if path is None or (known and not known.is_backward):
        return known
    # A recording's paths start at the model, which the monitor may have been given under a key.
    named = [x for x in model.modules if x.path == path]
    named = named or [x for x in model.modules if f".{x.path}".endswith(f".{path}")]
    return Origin(named[0].path, f"It began in {named[0]}.") if len(named) == 1 else known


class Search:
    """Through the log of the first non-finite step."""

    def __init__(self, log: StepLog, model: Model, masks: Collection[int]) -> None:
        self._log, self._model, self._masks = log, model, masks

    def forward(self, is_loss_finite: bool) -> Origin | None:
        suspects = list(self._suspects())
        for call in suspects:
            if _worst(call.results) >= Health.INFINITY:
                return self._behind(call)
        if is_loss_finite or not self._log.has_run:
            return None
        for call in reversed(suspects):
            if call.parent is None and (source := self._source_of_minus_infinity(call.results)):
                return self._gave_minus_infinity(source, "")
        return Origin(None, "It began outside the model, whose results held no NaN or inf.")

    def backward(self) -> Origin | None:
        bad = (subject for subject, norm in self._log.backward if not math.isfinite(read(norm)))
        if (first := next(bad, None)) is None:
            return None
        found = self._behind_gradient(first) if isinstance(first, Probe) else self._at_layer(first)
        return found and found._replace(is_backward=True)

    def _suspects(self) -> Iterator[Call]:
        """What a call made does not count if one around it gave finite results all the same."""
        for call in self._log.calls:
            if all(_worst(x.results) or not x.results for x in ancestry(call)):
                yield call

    def _behind(self, call: Call) -> Origin:
        """The call is the first to give NaN or +inf."""
        if (given := _worst(call.inputs)) >= Health.INFINITY:
            while call.parent and _worst(call.parent.inputs) >= Health.INFINITY:
                call = call.parent
            if call.parent is None:
                text = f"The input of {self._name(call)} already held {_WORDS[given]}."
                return self._in(call.module, text)
            return self._bad_weight(call.parent) or self._in(
                call.parent.module,
                f"It began in the code of {self._name(call.parent)}, which passed {_WORDS[given]} "
                f"to {self._name(call)}.",
            )
        if origin := self._bad_weight(call):
            return origin
        made = _WORDS[_worst(call.results)]
        # A mask comes after the data, so only -inf in the first input can be to blame.
        if source := self._source_of_minus_infinity(call.inputs[:1]):
            return self._gave_minus_infinity(source, f" It led to {made} in {self._name(call)}.")
        inputs = "inputs that held -inf" if given else "finite inputs"
        text = f"It began in {self._name(call)}, which gave {made} from {inputs}."
        return self._in(call.module, text)

    def _bad_weight(self, call: Call) -> Origin | None:
        path = self._model.modules[call.module].path
        # A submodule that ran would have given a bad result itself.
        inner = (self._model.modules[x.module].path for x in self._log.calls if x.parent is call)
        ran = tuple(f"{each}." for each in inner)
        for name, health in self._log.weights.get(call.module, {}).items():
            name = f"{path}.{name}" if path else name
            if read(health) >= Health.INFINITY and not name.startswith(ran):
                text = f"It began in {self._name(call)}: `{name}` held {_WORDS[read(health)]}."
                return self._in(call.module, text)
        return None

    def _source_of_minus_infinity(self, probes: list[Probe]) -> Call | None:
        for probe in probes:
            if read(probe.health) == Health.MINUS_INFINITY:
                # One that hands on its input did not make it.
                makers = (
                    x for x in self._log.calls if probe in x.results and probe not in x.inputs
                )
                if (call := next(makers, None)) and call.module not in self._masks:
                    return self._source_of_minus_infinity(call.inputs[:1]) or call
        return None

    def _gave_minus_infinity(self, call: Call, sequel: str) -> Origin:
        return self._in(call.module, f"It began in {self._name(call)}, which gave -inf.{sequel}")

    def _at_layer(self, layer: int) -> Origin | None:
        if (owner := self._model.owners[layer]) is None:
            return None
        return self._in(
            owner,
            f"It began in the backward pass, where `{self._model.layers[layer]}` of "
            f"{self._model.modules[owner]} was the first to get a bad gradient.",
        )

    def _behind_gradient(self, probe: Probe) -> Origin | None:
        """Its gradient was the first to be bad, so whatever took the tensor is to blame."""
        takers = [x for x in self._log.calls if probe in x.inputs and probe not in x.results]
        around = {x.parent for x in takers}
        match [call for call in takers if call not in around]:
            case [call]:
                # Outside a plain chain, we cannot see what else took it.
                is_chain = (
                    call.parent and self._model.modules[call.parent.module].kind == "Sequential"
                )
                others = "" if is_chain else " Other code that uses that input could be the cause."
                return self._in(
                    call.module,
                    f"It began in the backward pass of {self._name(call)}, whose input was the "
                    f"first to get a bad gradient.{others}",
                )
            case [call, *_] if call.parent:
                return self._in(
                    call.parent.module,
                    f"It began in the backward pass of {self._name(call.parent)}, at a tensor that "
                    f"goes to {self._name(call)} and to other modules.",
                )
        if not (givers := [call for call in self._log.calls if probe in call.results]):
            return None
        where = f"The result of {self._name(givers[-1])} was the first to get a bad gradient."
        if (parent := givers[-1].parent) is None:
            return Origin(
                None, f"It began in the backward pass of the code after the model. {where}"
            )
        text = f"It began in the backward pass of the code of {self._name(parent)}. {where}"
        return self._in(parent.module, text)

    def _name(self, call: Call) -> str:
        return str(self._model.modules[call.module])

    def _in(self, module: int, sentence: str) -> Origin:
        return Origin(self._model.modules[module].path, sentence)


def _worst(probes: Iterable[Probe]) -> Health:
    return max((read(probe.health) for probe in probes), default=Health.FINITE)
