"""The API reference has everything that is public, with a docstring, and nothing internal."""

import inspect
import re

import pytest

import workbench as wb
from tools.manual import api, api_pages


def flattened(entries, prefix=""):
    for entry in entries:
        yield prefix + entry.name, entry
        yield from flattened(entry.members, f"{prefix}{entry.name}.")


@pytest.fixture(scope="module")
def entries():
    found = dict(flattened(api.returned_classes()))
    for name, module in api.modules().items():
        found.update(flattened(api.entries(module), f"{name}."))
    return found


def test_every_public_name_is_on_a_page():
    written = set()
    for page in api_pages.pages().values():
        module = re.search(r"\{py:currentmodule\} (\S+)", page)[1]
        written |= {f"{module}.{name}" for name in re.findall(r"(?m)^`{8}\{py:\w+\} (\w+)", page)}
    for name in wb.__all__:
        member = getattr(wb, name)
        inner = [f"{name}.{x}" for x in member.__all__] if inspect.ismodule(member) else [name]
        assert {f"wb.{x}" for x in inner} <= written


def test_every_function_class_method_and_property_has_a_docstring(entries):
    """Constants and fields may do without, since the reference shows their values and types."""
    described = {name: x for name, x in entries.items() if x.kind not in ("data", "attribute")}
    assert [name for name, entry in described.items() if not entry.doc] == []


def test_every_member_of_a_tensor_is_listed(entries):
    assert {f"wb.Tensor.{name}" for name in dir(wb.Tensor) if name[0] != "_"} <= entries.keys()


def test_native_ops_have_their_real_signatures(entries):
    assert entries["wb.nn.softmax"].parameters == "(x, axis=-1)"
    assert entries["wb.Tensor.softmax"].parameters == "(axis=-1)"
    assert [name for name, entry in entries.items() if re.search("[<>]", entry.parameters)] == []


def test_what_calls_return_is_listed(entries):
    assert {"View.save", "Monitor.step", "Node.op", "Summary.nans", "Port.shape"} <= entries.keys()


def test_what_a_recording_offers_only_to_views_is_left_out(entries):
    assert {"wb.Recording.nodes", "wb.Recording.gradient"} <= entries.keys()
    assert hasattr(wb.Recording, "columns")
    assert not {"wb.Recording.columns", "wb.Graph.columns", "Columns"} & entries.keys()
