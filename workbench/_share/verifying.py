"""`workbench verify`: runs a shared folder again, and says of each cell what has changed."""

import difflib
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from workbench._base.installed import version_of
from workbench._share import comparing, displayed, draws, folder, manifest, notebooks, texts
from workbench._share.comparing import Difference, TextRules, Verdict
from workbench._share.manifest import CellRecord, Manifest, NotebookRecord, Tolerance
from workbench._share.notebooks import Notebook
from workbench._share.observing import Run, add_second_texts, code_digest, observe
from workbench._share.text_changes import PRINTED_DTYPE

MAX_DETAILS = 6
UNCOMPARED_TAG = "varies"
ROUNDING = "possible cause: this machine rounds differently, and training amplifies that"
ROUNDING_SETTINGS = {"instruction_set", "blas", "threads", "devices"}

Settings = dict[str, tuple[str, str]]


def verify(shared: Path, tolerance: float | None, strict: bool, timeout: int | None) -> bool:
    """Prints the report, and returns whether no cell is different and no file is missing."""
    recorded = manifest.read(shared)
    tolerances = recorded["tolerances"]
    if tolerance is not None:
        tolerances = {
            dtype: Tolerance(relative=tolerance, absolute=min(tolerance, x["absolute"]))
            for dtype, x in tolerances.items()
        }
    missing = _missing(recorded, shared)
    changes = {
        x: "has changed" for x in recorded["files"] if manifest.has_changed(recorded, shared, x)
    }
    changes |= dict.fromkeys(missing, "is missing")
    loaded = {
        name: notebooks.read(shared / name)
        for name in (x["path"] for x in recorded["notebooks"])
        if name not in missing
    }

    counts: Counter[str] = Counter()
    # An edited notebook has its causes cell by cell.
    causes = [
        f"{name} {change}"
        for name, change in changes.items()
        if name in recorded["included"] or (name in missing and name.endswith(".ipynb"))
    ]
    is_unseeded = False
    for old, run, has_written in _runs(recorded, shared, loaded, timeout):
        print(old["path"])
        settings = _changes_of_setting(old, run.record)
        report = _Report(tolerances, strict, causes, is_unseeded, settings)
        report.add_cells(old["cells"], loaded[old["path"]], run)
        for name, (was, now) in settings.items():
            print(f"  since it was shared: {_described(name, was, now, name in old['packages'])}")
        counts += report.counts
        # Only through a file can one notebook change the next.
        if has_written:
            causes += [f"in {old['path']}, {x}" for x in report.causes[len(causes) :]]
            is_unseeded = report.is_unseeded
    for name, change in changes.items():
        if name not in loaded:
            print(f"Since it was shared, {name} {change}")
    print("Cells:", ", ".join(f"{count} {outcome}" for outcome, count in counts.items()) or "none")
    if missing:
        print(f"Files: {len(missing)} missing")
    return not (counts[str(Verdict.DIFFERENT)] or missing)


def _missing(recorded: Manifest, shared: Path) -> list[str]:
    missing = [name for name in recorded["files"] if not (shared / name).is_file()]
    own = {*recorded["included"], *(x["path"] for x in recorded["notebooks"])}
    # A folder of version 1 may be kept for checking alone, with none of the files that launch it.
    is_bare = recorded["version"] == 1 and {*missing} == recorded["files"].keys() - own
    return [] if is_bare else missing


_Runs = list[tuple[NotebookRecord, Run, bool]]


def _runs(
    recorded: Manifest, shared: Path, loaded: Mapping[str, Notebook], timeout: int | None
) -> _Runs:
    """Each recorded notebook that is there, with its new run and whether that wrote a file."""
    needed = [name for name in [*loaded, *recorded["included"]] if (shared / name).is_file()]

    def run_all() -> _Runs:
        runs = []
        with folder.scratch_copy({name: shared / name for name in needed}) as copy:
            for old in (x for x in recorded["notebooks"] if x["path"] in loaded):
                name, files = old["path"], _write_times(copy)
                run = observe(loaded[name], name, copy, recorded["projection_seed"], timeout)
                for cell in run.record["cells"] if recorded["version"] == 1 else []:
                    cell["texts"]["text"] = texts.abridged_as_in_v1(cell["texts"]["text"])
                    # A module was only text then.
                    cell["tensors"] = [x for x in cell["tensors"] if x["name"] != displayed.TREE]
                runs.append((old, run, _write_times(copy) != files))
        return runs

    runs = run_all()
    # Version 1 does not say which text varies from run to run, so that is found out now.
    if recorded["version"] == 1 and any(_printed(x) != _printed(y.record) for x, y, _ in runs):
        for (_, first, _), (_, second, _) in zip(runs, run_all(), strict=True):
            add_second_texts(first.record, second.record)
    return runs


def _printed(record: NotebookRecord) -> list[str]:
    return [cell["texts"]["text"] for cell in record["cells"]]


def _write_times(top: Path) -> dict[Path, int]:
    files = (x for x in top.rglob("*") if x.is_file() and x.parent.name != "__pycache__")
    return {file: file.stat().st_mtime_ns for file in files}


class _Report:
    """Prints one notebook's cells in order, gathering what could explain the later ones."""

    def __init__(
        self,
        tolerances: Mapping[str, Tolerance],
        strict: bool,
        causes: Sequence[str],
        is_unseeded: bool,
        settings: Settings,
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.causes, self.is_unseeded = list(causes), is_unseeded
        self._tolerances, self._is_strict, self._settings = tolerances, strict, settings
        self._rounds_otherwise = bool(settings.keys() & ROUNDING_SETTINGS)
        self._drawn: set[str] = set()

    def add_cells(self, recorded: Sequence[CellRecord], notebook: Notebook, run: Run) -> None:
        cells, ran = [cell for _, cell in notebooks.runnable(notebook)], run.record["cells"]
        for old, position in _paired(recorded, [code_digest(cell.source) for cell in cells]):
            if position is None:
                assert old is not None
                self._add_removed(old)
                continue
            cell, name = cells[position], f"cell {position + 1}"
            opening = notebooks.opening(cell.source)
            if old is None or old["code_sha256"] != code_digest(cell.source):
                self.causes.append(f"{name} was {'edited' if old else 'added'}")
            if position > len(ran):
                self._print(name, "not run", opening)
            elif position == len(ran):
                assert run.failure is not None
                self._judge(name, opening, [Difference(Verdict.DIFFERENT, run.failure.cause)])
            elif UNCOMPARED_TAG in cell.metadata.get("tags", []):
                self._note_draws(name, old, ran[position])
                self._print(name, "not compared", opening)
            else:
                self._note_draws(name, old, new := ran[position])
                found = self._differences(old or _blank(new), new)
                if unread := [*run.unread[new["number"]], *(_unrecorded(old, new) if old else [])]:
                    detail = f"not compared: {', '.join(unread)}"
                    found.append(Difference(Verdict.PARTLY_COMPARED, detail))
                self._judge(name, opening, found)

    def _add_removed(self, old: CellRecord) -> None:
        self.causes.append(f"the former cell {old['number']} was removed")
        self._judge(f"was {old['number']}", old["opening"], self._differences(old, _blank(old)))

    def _note_draws(self, name: str, old: CellRecord | None, new: CellRecord) -> None:
        for generator in new["unseeded"]:
            if generator not in self._drawn:
                self.causes.append(f"{name} {draws.unseeded(generator)}")
        for generator in old["unseeded"] if old else []:
            if generator not in {*self._drawn, *new["unseeded"]}:
                self.causes.append(f"{name} made an unseeded random draw when it was shared")
                self._drawn.add(generator)
        self._drawn.update(new["unseeded"])
        self.is_unseeded |= bool(self._drawn)

    def _differences(self, old: CellRecord, new: CellRecord) -> list[Difference]:
        """Tiny numbers may be all rounding, and "3 s" may be a time. With a cause, both count."""
        tolerances = self._tolerances
        if self.causes:
            tolerances = {
                dtype: Tolerance(relative=x["relative"], absolute=0)
                for dtype, x in tolerances.items()
            }
        rules = TextRules(
            tolerance=None if self.causes else tolerances.get(PRINTED_DTYPE),
            last_digit=self._rounds_otherwise,
            any_time=not self.causes,
            any_varying=not self.is_unseeded,  # A result that has no seed varies too.
            settings=self._settings,
        )
        found = comparing.of_tensors(old, new, tolerances)
        return [*found, *comparing.of_text(old, new, rules, self._is_strict)]

    def _judge(self, name: str, opening: str, differences: list[Difference]) -> None:
        verdict = max((x.verdict for x in differences), default=Verdict.IDENTICAL)
        ranked = sorted(differences, key=lambda x: (-x.verdict, -x.size))
        details = [x.detail for x in ranked]
        limit = MAX_DETAILS if verdict >= Verdict.PARTLY_COMPARED else 1
        if len(details) > limit + 1:
            details[limit:] = [f"and {len(details) - limit} smaller differences"]
        if verdict is Verdict.DIFFERENT:
            details += [f"cause: {cause}" for cause in self.causes[-MAX_DETAILS:]]
            is_numerical = any(math.isfinite(x.size) for x in ranked)
            if self._rounds_otherwise and not self.causes and is_numerical:
                details.append(ROUNDING)
        self._print(name, str(verdict), opening, details)

    def _print(self, name: str, outcome: str, opening: str, details: Sequence[str] = ()) -> None:
        self.counts[outcome] += 1
        print(f"  {name:<8} {outcome:<17} {opening}", *details, sep="\n      ")


def _unrecorded(old: CellRecord, new: CellRecord) -> Iterator[str]:
    """What a manifest of version 1 has nothing to compare with."""
    for channel, text in new["texts"].items():
        if text and channel not in old["texts"]:
            yield texts.CHANNELS[channel]
    if texts.V1_GAP in new.get("second_texts", {}).get("text", ""):
        yield "the middle of its text"


def _blank(cell: CellRecord) -> CellRecord:
    blank: CellRecord = {**cell, "tensors": [], "texts": dict.fromkeys(cell["texts"], "")}
    blank.pop("second_texts", None)
    return blank


def _paired(
    recorded: Sequence[CellRecord], digests: Sequence[str]
) -> Iterator[tuple[CellRecord | None, int | None]]:
    """Each recorded cell with its present position. Either is None for a removed or added cell."""
    before = [cell["code_sha256"] for cell in recorded]
    matcher = difflib.SequenceMatcher(None, before, digests, autojunk=False)
    for _, start, stop, new_start, new_stop in matcher.get_opcodes():
        yield from zip_longest(recorded[start:stop], range(new_start, new_stop))


def _changes_of_setting(old: NotebookRecord, new: NotebookRecord) -> Settings:
    now = {name: new["packages"].get(name) or version_of(name) for name in old["packages"]}
    now |= old["machine"] | new["machine"]
    before = old["packages"] | old["machine"]
    return {name: (was, now[name]) for name, was in before.items() if now[name] != was}


def _described(name: str, was: str, now: str, is_package: bool) -> str:
    if is_package:
        return f"{name} was {was}, and is {now}"
    return f"{name.replace('_', ' ')}: {was or 'none'} then, {now or 'none'} now"
