"""Past each limit in docs/reference/limits.md, the refusal is clear, quick and small in memory."""

import io
import multiprocessing
import re
import resource
import struct
import zipfile
from contextlib import ExitStack
from functools import partial, reduce

import psutil
import pytest

import workbench as wb
from workbench._views.base import registry

HEADROOM_BYTES, PROCESSOR_SECONDS = 128 * 2**20, 5

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def under_a_cap(work):
    """What `work` returns or raises, as text, in a child that is killed past its allowance."""

    def child():
        room = psutil.Process().memory_info().vms + HEADROOM_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))
        wb.set_num_threads(1)
        try:
            outcome = str(work())
        except Exception as error:
            outcome = f"{type(error).__name__}: {error}"
        assert (wb.ones(2) + 1).tolist() == [2, 2]
        writer.send(outcome[:1000])

    reader, writer = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0
    return reader.recv()


def nested(depth):
    return reduce(lambda inner, _: [inner], range(depth), 1.0)


def open_tapes(count):
    with ExitStack() as blocks:
        x = wb.Variable(3.0)
        tapes = [blocks.enter_context(wb.GradientTape()) for _ in range(count)]
        y = x * x
    return tapes[0].gradient(y, x).item()


def einsum_of(count):
    return wb.einsum(",".join("i" * count), *[wb.ones(2)] * count).item()


def request_of(size):
    return registry.respond({"view": "v", "method": "m", "args": {"a": "a" * (size - 9)}}).data


# For each: the work at a size, the limit, a size far past it, and the refusal.
LIMITS = {
    "axes": (lambda n: wb.ones((1,) * n).ndim, 64, 10**6, "ValueError: .*64"),
    "elements": (lambda n: wb.broadcast_to(1.0, (n,)).size, 2**58, 2**62, "ValueError: .*elements"),
    "nested data": (lambda n: wb.asarray(nested(n)).ndim, 64, 10**5, "ValueError: .*64"),
    "nested arguments": (
        lambda n: len(wb.grad(lambda tree: wb.ones(()))(nested(n))),
        63,
        10**5,
        "ValueError: .*64 deep",
    ),
    "open tapes": (open_tapes, 128, 10**6, "RuntimeError: .*at most 128 tapes"),
    "einsum": (einsum_of, 64, 10**5, "ValueError: einsum: .*at most 64 operands"),
    "threads": (wb.set_num_threads, 128, 2**40, "ValueError: .*from 1 to 128"),
    "logical CPUs": (wb.set_logical_cpus, 64, 2**40, "ValueError: .*64"),
    "labels": (
        lambda n: wb.metrics.Counter("limited", labels=[f"a{i}" for i in range(n)]),
        8,
        10**5,
        "ValueError: .*8",
    ),
    "request": (request_of, 2**20, 2**24, ".*may have 1,048,576 bytes"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_reached_and_not_passed(name):
    work, limit, far, refusal = LIMITS[name]
    assert not re.match(rf"\w+Error|{refusal}", under_a_cap(lambda: work(limit)))
    for size in (limit + 1, far):
        assert re.match(refusal, under_a_cap(partial(work, size)))


@pytest.mark.parametrize(
    ("work", "refusal"),
    [
        (lambda: wb.zeros((10**6, 10**6)), "MemoryError: zeros: cannot allocate 3725.29 GiB"),
        (lambda: wb.zeros(2**28), "MemoryError: zeros: cannot allocate 1.00 GiB"),
        (lambda: wb.unstack(wb.broadcast_to(1.0, (2**20 + 1,))), "ValueError: unstack: .*1048576"),
        (lambda: wb.split(wb.broadcast_to(1.0, (2**40,)), 2**40), "ValueError: split: .*1048576"),
    ],
)
def test_too_large_a_result_is_refused(work, refusal):
    assert re.match(refusal, under_a_cap(work))


@pytest.mark.parametrize(
    "work",
    [lambda deep: wb.function(abs, signature=deep), lambda deep: wb.function(abs).graph(deep)],
)
def test_specs_nested_too_deep_are_refused(work):
    assert re.match("ValueError: .*64 deep", under_a_cap(lambda: work(nested(10**5))))


def test_a_first_product_finds_room_when_tensors_have_taken_all_they_may(run_python):
    script = """
        import contextlib, psutil, resource
        wb.set_num_threads(1)
        x, held = wb.ones((200, 200)), []
        room = psutil.Process().memory_info().vms + 2**28
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        with contextlib.suppress(MemoryError):
            while True:
                held.append(wb.zeros(2**20))
        print(len(held) > 20, (x @ x).max().item())
    """
    assert run_python(script) == "True 200.0"


@pytest.mark.parametrize(
    "work",
    [
        lambda wide: wb.linalg.svd(wide, full_matrices=False).Vh,
        lambda wide: wb.linalg.solve(wb.ones((0, 0)), wide),
    ],
)
def test_an_empty_matrix_costs_nothing_however_wide(work):
    assert under_a_cap(lambda: work(wb.ones((0, 2**40))).shape) == str((0, 2**40))


def npy_with(header):
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", len(header)) + header


def archive_of(members, claimed=None):
    """Each member is so many spaces after its text. `claimed` is the size that the first states."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, (text, mebibytes) in members.items():
            with archive.open(name, "w") as member:
                member.write(text)
                for _ in range(mebibytes):
                    member.write(b" " * 2**20)
        if claimed is not None:
            archive.infolist()[0].file_size = claimed
    return file.getvalue()


VAST_NPY = npy_with(b"{'descr': '<f4', 'fortran_order': False, 'shape': (1000000, 1000000)}")
ENDLESS_NPY = b"\x93NUMPY\x02\x00\xff\xff\xff\xff"
EMPTY_WB = b'{"kind": "tensor-workbench recording", "version": 3, "blocks": []}'
FILES = {
    "shape.npy": (lambda: VAST_NPY, "takes 4,000,000,000,000 bytes, and it has 0"),
    "header.npy": (lambda: ENDLESS_NPY, "no valid header"),
    "header.npz": (lambda: archive_of({"a.npy": (ENDLESS_NPY, 160)}), "no valid header"),
    "header.safetensors": (lambda: struct.pack("<Q", 10**8 + 1) + b"{}", "header too large"),
    "document.wb": (lambda: archive_of({"recording.json": (b"", 1)}, 2**30 + 1), "limit is 1 GiB"),
    "understated.wb": (lambda: archive_of({"recording.json": (b"", 160)}, 10), "damaged"),
    "nested.wb": (lambda: archive_of({"recording.json": (b"[" * 10**6, 0)}), "damaged"),
    "elements.wb": (
        lambda: archive_of({"recording.json": (EMPTY_WB, 0), "elements.bin": (b"", 160)}),
        "more elements than its tensors hold",
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_claims_too_much_is_refused(name, tmp_path):
    contents, cause = FILES[name]
    wb.save(tmp_path / "imports.npy", wb.ones(1))  # The libraries load outside the cap.
    (tmp_path / name).write_bytes(contents())
    assert re.match(f"ValueError: load: .*{cause}", under_a_cap(lambda: wb.load(tmp_path / name)))
