"""Launch links, and the pins of packages."""

import json
import subprocess

import pytest

from workbench._share import packages, repository
from workbench._share.errors import ShareError


@pytest.mark.parametrize(
    ("given", "spec"),
    [
        ("me/course", "gh/me/course"),
        ("github.com/me/course/", "gh/me/course"),
        ("https://me:secret@github.com/me/course.git", "gh/me/course"),
        ("https://me:se/cr@e#t@GitHub.com/me/course?token=secret", "gh/me/course"),
        ("git@github.com:me/course.git", "gh/me/course"),
        ("ssh://secret@gitlab.com:2222/group/sub/course.git", "gl/group%2Fsub%2Fcourse"),
        ("https://secret@example.org:8443/c.git", "git/https%3A%2F%2Fexample.org%3A8443%2Fc.git"),
    ],
)
def test_a_link_has_no_credentials(given, spec):
    link = repository.launch_link(repository.named(given), "autumn/1", "a b.ipynb")
    assert link == f"https://mybinder.org/v2/{spec}/autumn%2F1?urlpath=lab%2Ftree%2Fa%2520b.ipynb"


@pytest.mark.parametrize("given", ["course", "/srv/secret", "file:///secret", "https://me:secret"])
def test_what_is_no_repository_is_refused_and_not_repeated(given):
    with pytest.raises(ShareError, match="OWNER/NAME") as caught:
        repository.named(given)
    assert "secret" not in str(caught.value)


def test_the_remote_of_a_folder_that_is_yet_to_be_made(tmp_path):
    assert repository.remote_of(tmp_path / "new") is None
    for words in ["init"], ["remote", "add", "school", "https://me:secret@example.org/c.git"]:
        subprocess.run(["git", *words], cwd=tmp_path, check=True, capture_output=True)
    assert repository.remote_of(tmp_path / "new") == "https://example.org/c.git"


GIT = {"vcs": "git", "commit_id": "abc123"}


@pytest.mark.parametrize(
    ("origin", "pin"),
    [
        (None, "kit==1.2"),
        ({"url": "file:///home/me/kit", "dir_info": {}}, None),
        ({"url": "file:///home/me/kit", "vcs_info": GIT}, None),
        (
            {"url": "https://me:secret@example.org/kit", "vcs_info": GIT},
            "kit @ git+https://example.org/kit@abc123",
        ),
    ],
)
def test_only_what_came_from_an_index_is_pinned_by_name(origin, pin, tmp_path, monkeypatch):
    about = tmp_path / "kit-1.2+cpu.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: kit\nVersion: 1.2+cpu\n")
    if origin:
        (about / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    assert packages.requirement("kit") == pin


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("git@work:me/course.git", "https://github.com/me/course.git"),
        ("ssh://git@github.com-school/me/course", "https://github.com/me/course"),
        ("git@git.example.org:me/course", "https://git.example.org/me/course"),
        ("gl:me/course", "https://gitlab.com/me/course"),
        ("unknown:me/course", None),
    ],
)
def test_an_alias_gives_the_host_behind_it_or_no_badge(remote, address, tmp_path, monkeypatch):
    aliases = "work) host=github.com;; github.com-school) host=ssh.github.com;; *) host=$2;;"
    (ssh := tmp_path / "ssh").write_text(
        f"#!/bin/sh\ncase $2 in {aliases} esac\necho hostname $host"
    )
    ssh.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    shorthand = ["config", "url.https://gitlab.com/.insteadOf", "gl:"]
    for words in ["init"], shorthand, ["remote", "add", "origin", remote]:
        subprocess.run(["git", *words], cwd=tmp_path, check=True, capture_output=True)
    assert repository.remote_of(tmp_path) == address
