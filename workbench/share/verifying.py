"""`workbench verify`: runs a shared folder again, and says of each cell what has changed."""

import difflib
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from itertools import zip_longest
from pathlib import Path

from workbench.share import comparing, draws, folder, manifest, notebooks
from workbench.share.comparing import Difference, Verdict
from workbench.share.manifest import CellRecord, NotebookRecord, Tolerance
from workbench.share.notebooks import Notebook
from workbench.share.observing import Run, code_digest, observe

MOST_DETAILS = 6
UNCOMPARED_TAG = "varies"
ROUNDING = "possible cause: this processor rounds differently, and training amplifies that"


def verify(shared: Path, tolerance: float | None, strict: bool, timeout: int | None) -> bool:
    """Prints the report, and returns whether no cell is different."""
    recorded = manifest.read(shared)
    tolerances = recorded["tolerances"]
    if tolerance is not None:
        tolerances = {
            dtype: Tolerance(relative=tolerance, absolute=min(tolerance, x["absolute"]))
            for dtype, x in tolerances.items()
        }
    loaded = {x["path"]: notebooks.read(shared / x["path"]) for x in recorded["notebooks"]}
    present = [name for name in [*loaded, *recorded["included"]] if (shared / name).is_file()]
    changed_files = [
        f"{name} has changed" if name in present else f"{name} is missing"
        for name in recorded["included"]
        if name not in present or manifest.has_changed(recorded, shared, name)
    ]

    counts: Counter[str] = Counter()
    causes = list(changed_files)
    with folder.scratch_copy({name: shared / name for name in present}) as copy:
        for old in recorded["notebooks"]:
            notebook, files = loaded[old["path"]], _write_times(copy)
            run = observe(notebook, old["path"], copy, recorded["projection_seed"], timeout)
            print(old["path"])
            rounds_otherwise = any(
                old["machine"].get(x) != run.record["machine"].get(x)
                for x in ("instruction_set", "blas", "devices")
                if not run.failure
            )
            report = _Report(tolerances, strict, causes, rounds_otherwise)
            report.add_cells(old["cells"], notebook, run)
            for change in [*changed_files, *_changes_of_setting(old, run.record)]:
                print(f"  since it was shared: {change}")
            counts += report.counts
            # Only through a file can one notebook change the next.
            if _write_times(copy) != files:
                causes += [f"in {old['path']}, {x}" for x in report.causes[len(causes) :]]
    print("Cells:", ", ".join(f"{count} {outcome}" for outcome, count in counts.items()) or "none")
    return not counts[str(Verdict.DIFFERENT)]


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
        rounds_otherwise: bool,
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._tolerances, self._is_strict, self.causes = tolerances, strict, list(causes)
        self._rounds_otherwise = rounds_otherwise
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
                self._judge(name, opening, self._differences(old or _blank(new), new))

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

    def _differences(self, old: CellRecord, new: CellRecord) -> list[Difference]:
        """Tiny numbers may be all rounding, and text may hold times. With a cause, both count."""
        tolerances = self._tolerances
        if self.causes:
            tolerances = {
                dtype: Tolerance(relative=x["relative"], absolute=0)
                for dtype, x in tolerances.items()
            }
        found = list(comparing.of_tensors(old, new, tolerances))
        if change := comparing.of_text(old, new):
            fails = self._is_strict or self.causes
            found.append(Difference(Verdict.DIFFERENT if fails else Verdict.OTHER_TEXT, change))
        return found

    def _judge(self, name: str, opening: str, differences: list[Difference]) -> None:
        verdict = max((x.verdict for x in differences), default=Verdict.IDENTICAL)
        ranked = sorted(differences, key=lambda x: (-x.verdict, -x.size))
        details = [x.detail for x in ranked]
        most = MOST_DETAILS if verdict is Verdict.DIFFERENT else 1
        if len(details) > most + 1:
            details[most:] = [f"and {len(details) - most} smaller differences"]
        if verdict is Verdict.DIFFERENT:
            details += [f"cause: {cause}" for cause in self.causes[-MOST_DETAILS:]]
            if self._rounds_otherwise and not self.causes and any(map(_is_sized, ranked)):
                details.append(ROUNDING)
        self._print(name, str(verdict), opening, details)

    def _print(self, name: str, outcome: str, opening: str, details: Sequence[str] = ()) -> None:
        self.counts[outcome] += 1
        print(f"  {name:<8} {outcome:<17} {opening}", *details, sep="\n      ")


def _is_sized(difference: Difference) -> bool:
    return math.isfinite(difference.size)


def _blank(cell: CellRecord) -> CellRecord:
    return {**cell, "tensors": [], "text": ""}


def _paired(
    recorded: Sequence[CellRecord], digests: Sequence[str]
) -> Iterator[tuple[CellRecord | None, int | None]]:
    """Each recorded cell with its present position. Either is None for a removed or added cell."""
    before = [cell["code_sha256"] for cell in recorded]
    matcher = difflib.SequenceMatcher(None, before, digests, autojunk=False)
    for _, start, stop, new_start, new_stop in matcher.get_opcodes():
        yield from zip_longest(recorded[start:stop], range(new_start, new_stop))


def _changes_of_setting(old: NotebookRecord, new: NotebookRecord) -> Iterator[str]:
    for name, was in old["packages"].items():
        if (now := new["packages"].get(name) or _installed_version(name)) != was:
            yield f"{name} was {was}, and is {now}"
    for name, was in old["machine"].items():
        if (now := new["machine"].get(name, was)) != was:
            yield f"{name.replace('_', ' ')}: {was or 'none'} then, {now or 'none'} now"


def _installed_version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "not installed"
