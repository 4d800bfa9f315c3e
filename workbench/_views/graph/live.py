"""Keeps the graph of an open recording up to date."""

import json
import time

from workbench._base.weak import WeakKeys
from workbench._recording.recording import Recording
from workbench._views.base.methods import Reply
from workbench._views.base.recording_view import Job
from workbench._views.graph.folds import outline_of, structure
from workbench._views.graph.schema import Folds, GraphUpdate

MAX_JOBS = 8  # a view abandons its job when its folds change

_NO_NEWS = GraphUpdate(graph=None, seconds=0)

_jobs: WeakKeys[Recording, dict[str, Job[GraphUpdate]]] = WeakKeys()


def poll(recording: Recording, /, folds: Folds, seen: int) -> Reply[GraphUpdate]:
    """The graph if a newer one than that of `seen` ops is ready, and what it cost to make.

    One request starts the job of folding, and later ones, from any view, find its result.
    """
    if recording.state == "closed":
        _jobs.pop(recording, None)
        return Reply(_refold(recording, folds))
    jobs, key = _jobs.setdefault(recording, {}), json.dumps(folds, sort_keys=True)
    if job := jobs.get(key):
        if (update := job.outcome()) is None:
            return Reply(_NO_NEWS)
        if update["graph"] and update["graph"]["ops"] > seen:
            return Reply(update)
    if len(recording.nodes) > seen:
        for abandoned in list(jobs)[:-MAX_JOBS]:
            del jobs[abandoned]
        jobs[key] = job = Job()
        job.start(recording, lambda: _refold(recording, folds))
    return Reply(_NO_NEWS)


def _refold(recording: Recording, folds: Folds) -> GraphUpdate:
    start = time.thread_time()
    graph = structure(recording, outline_of(recording, folds["overlay"]), folds)
    return {"graph": graph, "seconds": time.thread_time() - start}
