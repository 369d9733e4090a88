"""Prediction in chunks, which every worker on the media folder can take a share of.

A chunk is claimed by a file lock, which dies with its worker, and is done once its file exists. The job
that the user started takes any chunk that is free, so it never waits for a worker that does not come.
"""

import hashlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from inference.availability import engine_errors
from inference.engine.checkpoints import replacing
from inference.engine.predict import predict
from inference.images import load_pixels
from inference.jobs.storing import still_there
from inference.models import Model, Part
from inference.selectors import frozen_by, parts_for
from studyapp.cases.models import Dataset, Image
from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job
from studyapp.jobs.registry import Outcome
from studyapp.jobs.runner import JobContext
from studyapp.jobs.services import job_start

CHUNK_IMAGES = 512
SHARE = "predict_share"


@dataclass(frozen=True, kw_only=True)
class Chunk:
    part: Part
    modality: str
    images: tuple[int, ...]
    cases: tuple[int, ...]
    exact: bool
    path: Path  # named after its images, so that no result outlives a change to the data set


def chunks_of(job: Job) -> list[Chunk]:
    model, dataset = (
        still_there(Model, job.params["model_id"]),
        still_there(Dataset, job.params["dataset_id"]),
    )
    chunks, exact = [], job.params["exact"] is not False
    for modality, part in parts_for(model, dataset, job.params["modality"]).items():
        if frozen_by(model, dataset, [modality]):
            continue
        images = Image.objects.filter(case__dataset=dataset, modality=modality, rank=0).order_by("pk")
        listed = list(images.values_list("pk", "case"))
        for start in range(0, len(listed), CHUNK_IMAGES):
            pks, cases = zip(*listed[start : start + CHUNK_IMAGES], strict=True)
            path = job.scratch / f"{hashlib.sha256(repr(pks).encode()).hexdigest()[:16]}.npy"
            chunks.append(
                Chunk(part=part, modality=modality, images=pks, cases=cases, exact=exact, path=path)
            )
    return chunks


def finish_chunks(context: JobContext, chunks: list[Chunk], *, shared: bool) -> None:
    worker = _Worker(context, chunks)
    try:
        if shared:
            _invite_worker(context.job, chunks)
        while True:
            worker.take_free_chunks()
            if all(chunk.path.exists() for chunk in chunks):
                return
            context.progress(context.job.progress, "Waiting for another worker's share")
            time.sleep(0.2)
    finally:
        Job.objects.filter(kind=SHARE, params__job_id=context.job.pk, state=Job.State.WAITING).delete()


def share_predictions(context: JobContext, *, job_id: int) -> Outcome:
    """The job by which a further worker joins in. It invites the next, so one invitation at most waits."""
    running = Job.objects.filter(pk=job_id, state=Job.State.RUNNING, cancel_requested=False)
    taken = 0
    if job := running.first():
        chunks = chunks_of(job)
        _invite_worker(job, chunks)
        taken = _Worker(context, chunks).take_free_chunks(running.exists)
    return Outcome(f"Predicted {taken:,} images for job {job_id}.")


def _invite_worker(job: Job, chunks: list[Chunk]) -> None:
    others = Job.objects.filter(kind=SHARE, params__job_id=job.pk, state=Job.State.RUNNING).count()
    if sum(not chunk.path.exists() for chunk in chunks) > 1 + others:
        job_start(kind=SHARE, title=f"A share of: {job}", params={"job_id": job.pk}, user=job.started_by)


class _Worker:
    def __init__(self, context: JobContext, chunks: list[Chunk]) -> None:
        self.context, self.chunks = context, chunks
        self.load = lru_cache(maxsize=1)(partial(Part.load, gradients=False))

    def take_free_chunks(self, still_wanted: Callable[[], bool] = lambda: True) -> int:
        taken = 0
        for chunk in self.chunks:
            if chunk.path.exists() or not still_wanted():
                continue
            lock = FileLock(chunk.path.with_suffix(".lock"), timeout=0)
            try:
                lock.acquire()
            except Timeout:
                continue
            try:
                if not chunk.path.exists():
                    with engine_errors(), replacing(chunk.path) as unfinished:
                        np.save(unfinished, list(self._predict(chunk)))
                    taken += len(chunk.images)
            finally:
                lock.release()
        return taken

    def _predict(self, chunk: Chunk) -> Iterator[np.ndarray]:
        found = Image.objects.in_bulk(chunk.images)
        if len(found) < len(chunk.images):
            raise Refusal("Images were deleted from the data set while this job ran. Try again.")
        total = sum(len(one.images) for one in self.chunks)
        done = sum(len(one.images) for one in self.chunks if one.path.exists())
        self.context.progress(done / total, f"Image {done + 1:,} of {total:,}")
        rows = predict(
            self.load(chunk.part), [found[pk] for pk in chunk.images], load_pixels, exact=chunk.exact
        )
        for count, row in enumerate(rows, done + 1):
            self.context.progress(count / total, f"Image {count:,} of {total:,}")
            yield row
