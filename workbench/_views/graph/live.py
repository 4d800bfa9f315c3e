"""Keeps the graph of an open recording up to date."""

import json
import time
from concurrent.futures import Future
from functools import partial

from workbench._base.weak import WeakKeys
from workbench._recording.recording import Recording
from workbench._views.base.methods import Reply
from workbench._views.base.recording_view import start_job
from workbench._views.graph.folds import outline_of, structure
from workbench._views.graph.schema import Folds, GraphUpdate

MAX_JOBS = 8  # a view abandons its job when its folds change

_jobs: WeakKeys[Recording, dict[str, Future[GraphUpdate]]] = WeakKeys()


def poll(recording: Recording, /, folds: Folds, seen: int) -> Reply[GraphUpdate]:
    """The graph if a newer one than that of `seen` ops is ready, and what it cost to make.

    One request starts the job of folding, and later ones, from any view, find its result.
    """
    if recording.state == "closed":
        _jobs.pop(recording, None)
        return Reply(_refold(recording, folds))
    jobs, key = _jobs.setdefault(recording, {}), json.dumps(folds, sort_keys=True)
    job = jobs.get(key)
    if job and job.done() and (graph := job.result()["graph"]) and graph["ops"] > seen:
        return Reply(job.result())
    if (job is None or job.done()) and len(recording.nodes) > seen:
        for abandoned in list(jobs)[:-MAX_JOBS]:
            del jobs[abandoned]
        jobs[key] = Future()
        start_job(recording, partial(_work, jobs[key], recording, folds))
    return Reply({"graph": None, "seconds": 0})


def _work(job: Future[GraphUpdate], recording: Recording, folds: Folds) -> None:
    try:
        job.set_result(_refold(recording, folds))
    except Exception as error:
        job.set_exception(error)


def _refold(recording: Recording, folds: Folds) -> GraphUpdate:
    start = time.thread_time()
    graph = structure(recording, outline_of(recording, folds["overlay"]), folds)
    return {"graph": graph, "seconds": time.thread_time() - start}
