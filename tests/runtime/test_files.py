import gc
import io
import json
import os
import pickle
import stat
import zipfile
from pathlib import Path

import fsspec
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import workbench as wb
from workbench._io import load, save

SUFFIXES = [".npy", ".npz", ".safetensors"]
DTYPES = ["bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
DTYPES += [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
REFUSED = {
    (".npy", "bfloat16"): ".safetensors",
    (".npz", "bfloat16"): ".safetensors",
    (".safetensors", "complex128"): ".npz",
}
each_format = pytest.mark.parametrize("suffix", SUFFIXES)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def memory():
    system = fsspec.filesystem("memory")
    yield system
    system.store.clear()


def put(path, x):
    save(path, x if str(path).lower().endswith(".npy") else {"x": x})


def get(path):
    return load(path) if str(path).lower().endswith(".npy") else load(path)["x"]


def random_bits(dtype):
    """Every pattern is likely, so subnormals and the payloads of NaNs are among them."""
    rng = np.random.default_rng(0)
    if dtype == "bool":
        return rng.random((32, 64)) < 0.5
    return np.frombuffer(rng.bytes(2048 * np.dtype(dtype).itemsize), dtype).reshape(32, 64)


def assert_same(found, expected):
    assert type(found) is wb.Tensor
    found, expected = found.numpy(), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()


def written(write, *args, **kwargs):
    file = io.BytesIO()
    write(file, *args, **kwargs)
    return file.getvalue()


def zipped(file, *members):
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members:
            archive.writestr(name, data)


def npy_claiming(shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    return written(np.lib.format.write_array_header_1_0, header) + bytes(8)


def safetensors_claiming(dtype, shape, size):
    header = json.dumps({"x": {"dtype": dtype, "shape": shape, "data_offsets": [0, size]}})
    return len(header).to_bytes(8, "little") + header.encode() + bytes(8)


@each_format
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_dtype_comes_back_exactly_or_is_refused(folder, suffix, dtype):
    x = wb.asarray(random_bits(dtype))
    if other := REFUSED.get((suffix, dtype)):
        with pytest.raises(TypeError, match=f"save: 'x{suffix}': .*no {dtype}; .*{other}"):
            put("x" + suffix, x)
        assert not list(folder.iterdir())
        suffix = other
    layouts = [x, x.T, x[::-2, 1::3], x[0, 0], x[:0], wb.broadcast_to(x[0], (3, 64))]
    for value in [*layouts, x.numpy().T]:
        put("x" + suffix, value)
        assert_same(get("x" + suffix), value)


@each_format
def test_saving_a_variable_leaves_no_mark_on_a_tape(suffix):
    w = wb.Variable([1.0, 2.0])
    with wb.GradientTape() as tape:
        put("w" + suffix, w)
    assert (len(tape.recording.nodes), len(tape.recording.escapes)) == (0, 0)
    assert_same(get("w" + suffix), w)


@pytest.mark.parametrize(("suffix", "order"), [(".npz", list), (".safetensors", sorted)])
def test_any_text_is_a_name(suffix, order):
    names = ["file", "allow_pickle", "a/b", "x", "x.npy", "重み é", "", "../up", "/", "a\\b"]
    save("d" + suffix, {name: number for number, name in enumerate(names)})
    found = load("d" + suffix)
    assert list(found) == order(names)
    assert [found[name].item() for name in names] == list(range(len(names)))
    save("d" + suffix, {})
    assert load("d" + suffix) == {}


@pytest.mark.parametrize(
    ("name", "obj", "kind", "cause"),
    [
        ("x.pt", 1, ValueError, "must end in .npy, .npz, .safetensors or .wb"),
        ("x.npy", {"a": 1}, TypeError, "save a dict as .npz"),
        ("x.npy", np.array(["a"]), TypeError, "not text"),
        ("x.npz", wb.ones(2), TypeError, "not Tensor; save one tensor as .npy"),
        ("x.npz", {1: 1}, TypeError, "entry 1: a name must be text"),
        ("x.npz", {"a": {"b": 1}}, TypeError, "entry 'a': dicts cannot be nested"),
        ("x.npz", {"a": 1, "b": None}, TypeError, "entry 'b': .*NoneType"),
        ("x.npz", {"a\0b": 1}, ValueError, "cannot hold the name"),
        ("x.npz", {"é" * 40_000: 1}, ValueError, "cannot hold the name"),
        ("x.safetensors", {"\ud800": 1}, ValueError, "surrogates"),
        ("x.safetensors", {"__metadata__": 1}, ValueError, "reserves the name"),
        ("nowhere://x.npy", 1, ValueError, "Protocol not known"),
    ],
)
def test_what_cannot_be_saved_is_refused(folder, name, obj, kind, cause):
    with pytest.raises(kind, match=f"save: '{name}': .*{cause}"):
        save(name, obj)
    assert not list(folder.iterdir())


def test_arguments_in_the_order_of_pytorch_are_refused():
    with pytest.raises(TypeError, match="save: the first argument must be a path, not Tensor"):
        save(wb.ones(2), "x.npy")


@each_format
@pytest.mark.parametrize("stem", ["a[0]*?", "a::b", "memory::b", "~old", "é #%20", "n" * 243])
def test_a_local_name_is_taken_as_it_is(folder, stem, suffix):
    name = stem + suffix.upper()
    put(name, 3)
    assert list(folder.iterdir()) == [folder / name]
    assert get(name).item() == get(Path(name)).item() == 3


def test_a_tilde_is_the_home_folder(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    save(Path("~/x.npy"), 3)
    assert load("~/x.npy").item() == np.load(folder / "x.npy") == 3


@each_format
def test_a_url_goes_through_fsspec(memory, suffix):
    for number in range(2):
        put(f"memory://runs/a[0]{suffix}", number)
        assert get(f"memory://runs/a[0]{suffix}").item() == number
    assert list(memory.store) == [f"/runs/a[0]{suffix}"]


def test_a_chain_of_urls_loads(memory):
    memory.pipe_file("all.zip", written(zipped, ("x.npy", written(np.save, 3))))
    assert load("zip://x.npy::memory://all.zip").item() == 3


def test_errors_of_the_system_name_the_path_that_was_given(folder):
    (folder / "folder.npy").mkdir()
    os.mkfifo("pipe.npy")
    for name, kind in [
        ("no/x.npy", FileNotFoundError),
        ("folder.npy", IsADirectoryError),
        ("pipe.npy", OSError),
    ]:
        with pytest.raises(kind, match=f"save: .*: '{name}'$"):
            save(name, 1)
        with pytest.raises(kind, match=f"load: .*: '{name}'$"):
            load(name)
    with pytest.raises(FileNotFoundError, match=r"load: 'memory://x\.npy'"):
        load("memory://x.npy")


@pytest.mark.parametrize("prefix", ["", "memory://"])
@pytest.mark.parametrize("suffix", [".npy", ".npz"])
def test_an_interrupted_save_leaves_the_old_file(folder, memory, monkeypatch, prefix, suffix):
    def interrupted(file, *args, **kwargs):
        file.write(b"half")
        raise KeyboardInterrupt

    put(f"{prefix}old{suffix}", 1)
    monkeypatch.setattr(np.lib.format, "write_array", interrupted)
    for stem in ["old", "new"]:
        with pytest.raises(KeyboardInterrupt):
            put(prefix + stem + suffix, 2)
    assert get(f"{prefix}old{suffix}").item() == 1
    assert len([*folder.iterdir(), *memory.store]) == 1


@pytest.mark.filterwarnings("ignore:Exception ignored in.*ZipFile.__del__")
def test_stop_inside_an_archive_is_not_taken_for_a_failure(folder, monkeypatch):
    def interrupted(member):
        raise KeyboardInterrupt

    put("old.npz", 1)
    with monkeypatch.context() as patch:
        patch.setattr(zipfile._ZipWriteFile, "__enter__", interrupted)
        with pytest.raises(KeyboardInterrupt):
            put("old.npz", 2)
    gc.collect()
    assert get("old.npz").item() == 1
    try:
        raise KeyboardInterrupt
    except KeyboardInterrupt:
        with pytest.raises(TypeError, match="holds one tensor"):
            save("checkpoint.npy", {})


def test_a_full_disk_leaves_the_old_file(folder, run_python, monkeypatch):
    paths = [str(folder / f"x{suffix}") for suffix in SUFFIXES]
    for path in paths:
        put(path, 1)
    monkeypatch.undo()
    errors = run_python(f"""
        import resource
        from workbench._io import save
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        for path in {paths}:
            for x in wb.ones(200), wb.ones(200_000):
                try:
                    save(path, x if path.endswith(".npy") else dict(x=x))
                except OSError as error:
                    print(error)
    """)
    assert errors.count("save: File too large") == 6
    assert [get(path).item() for path in paths] == [1, 1, 1]
    assert len(list(folder.iterdir())) == 3


@pytest.mark.parametrize("prefix", ["", "file://"])
def test_permissions_and_links_are_kept(folder, prefix):
    link, target = folder / "latest.npy", folder / "blob"
    link.symlink_to(target.name)
    umask = os.umask(0o027)
    try:
        save(f"{prefix}{link}", 1)
        assert stat.S_IMODE(target.stat().st_mode) == 0o640
        target.chmod(0o604)
        save(f"{prefix}{link}", 2)
    finally:
        os.umask(umask)
    assert stat.S_IMODE(target.stat().st_mode) == 0o604
    assert link.is_symlink()
    assert np.load(target) == load(link).item() == 2


def test_a_read_only_file_is_not_replaced(monkeypatch):
    save("x.npy", 1)
    Path("x.npy").chmod(0o444)
    if os.geteuid() == 0:  # Root may write to anything.
        monkeypatch.setattr(os, "access", lambda path, mode: False)
    with pytest.raises(PermissionError, match=r"save: .*'x\.npy'"):
        save("x.npy", 2)
    assert load("x.npy").item() == 1


class Planted:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"
WRONG_ANYWHERE = {
    "the file is empty": b"",
    "Git LFS pointer": LFS_POINTER,
    "web page": b"\n<!DOCTYPE html><title>Sign in</title>",
    "it is a pickle": pickle.dumps(Planted()),
    "truncated, damaged or not": b"1,2,3\n4,5,6\n",
}
WRONG_ARRAYS = {
    "pickled Python objects": written(np.save, np.array([Planted()])),
    "text, not numbers": written(np.save, ["a"]),
    "datetime64": written(np.save, np.zeros(2, "M8[s]")),
    "'age'.*no tensor can": written(np.save, np.zeros(2, [("age", "i4")])),
    "untyped 2-byte items": written(np.save, np.zeros(2, ml_dtypes.bfloat16)),
    "truncated: .* 4,000,000,000,000 bytes, and it has 8": npy_claiming((10**6, 10**6)),
    "more than one array": written(np.save, 1) * 2,
    r"shape \(-1, -2\)": npy_claiming((-1, -2)),
}
WRONG = [
    *((suffix, *case) for suffix in SUFFIXES for case in WRONG_ANYWHERE.items()),
    *((".npy", *case) for case in WRONG_ARRAYS.items()),
    *(
        (".npz", f"entry 'w': .*{cause}", written(zipped, ("w.npy", data)))
        for cause, data in WRONG_ARRAYS.items()
    ),
    (".npy", r"if it is a \.npz file, rename it", written(np.savez, x=1)),
    (".npz", r"it is a \.npy file", written(np.save, 1)),
    (".npz", r"it is a \.safetensors file", safetensors_claiming("F32", [2], 8)),
    (".npz", "two of", written(zipped, *[(name, npy_claiming((2,))) for name in ("a", "a.npy")])),
    (".safetensors", "entry 'x': it holds F8_E4M3", safetensors_claiming("F8_E4M3", [8], 8)),
    (".safetensors", "truncated", safetensors_claiming("F32", [10**12], 4 * 10**12)),
]


@pytest.mark.parametrize(("suffix", "cause", "data"), WRONG, ids=[s + c for s, c, _ in WRONG])
def test_a_wrong_file_is_named_with_the_cause(suffix, cause, data):
    Path("x" + suffix).write_bytes(data)
    with pytest.raises(ValueError, match=f"^load: 'x{suffix}': .*{cause}"):
        load("x" + suffix)
    assert not Path("unpickled").exists()


@each_format
def test_a_file_cut_anywhere_is_refused(suffix):
    path = Path("x" + suffix)
    put(path, wb.arange(5))
    for size in reversed(range(1, path.stat().st_size)):
        os.truncate(path, size)
        with pytest.raises(ValueError, match=f"load: '{path}': it is truncated"):
            load(path)


@pytest.mark.filterwarnings("ignore")  # NumPy warns of what damage makes of a header.
@pytest.mark.parametrize(
    ("suffix", "data"),
    [
        (".npy", written(np.save, np.arange(3))),
        (".npz", written(np.savez, x=np.arange(3))),
        (".npz", written(np.savez_compressed, x=np.arange(3))),
        (".safetensors", safetensors.numpy.save({"x": np.arange(3)})),
    ],
    ids=["npy", "npz", "compressed", "safetensors"],
)
def test_damage_gives_no_other_kind_of_error(suffix, data):
    rng, path, errors = np.random.default_rng(0), Path("x" + suffix), []
    for _ in range(500):
        damaged = bytearray(data)
        damaged[rng.integers(len(data))] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            load(path)
        except ValueError as error:
            errors.append(str(error))
    assert len(errors) > 250
    assert all(error.startswith(f"load: '{path}': ") for error in errors)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_the_files_of_numpy_load(version):
    array = np.arange(6.0).reshape(2, 3)
    forms = {"fortran": np.asfortranarray(array), "big": array.astype(">f8")}
    np.savez_compressed("all.npz", **forms)
    for name, form in forms.items():
        Path("x.npy").write_bytes(written(np.lib.format.write_array, form, version))
        assert_same(load("x.npy"), array)
        assert_same(load("all.npz")[name], array)


def test_numpy_loads_our_files():
    x = wb.arange(6).reshape(2, 3).T
    save("x.npy", x)
    save("x.npz", {"file": x})
    assert_same(x, np.load("x.npy"))
    with np.load("x.npz") as archive:
        assert_same(x, archive["file"])


def test_pytorch_and_we_load_each_others_safetensors():
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file, save_file

    w = torch.arange(6).reshape(2, 3).bfloat16() / 3
    save_file({"w": w}, "theirs.safetensors", metadata={"format": "pt"})
    ours = load("theirs.safetensors")["w"]
    assert (ours.dtype, ours.tolist()) == (wb.bfloat16, w.tolist())
    save("ours.safetensors", {"w": ours.T})
    torch.testing.assert_close(load_file("ours.safetensors")["w"], w.T, rtol=0, atol=0)

    for suffix in SUFFIXES:
        torch.save({"w": w}, "model" + suffix)
        with pytest.raises(ValueError, match="it is a PyTorch pickle"):
            load("model" + suffix)


def test_the_libraries_are_imported_only_when_needed(run_python, monkeypatch):
    monkeypatch.undo()
    script = """
        import sys, workbench._io
        print({"fsspec", "ml_dtypes", "safetensors"} & set(sys.modules))
    """
    assert run_python(script) == "set()"
