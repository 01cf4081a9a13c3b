"""Bringing a job's output to this machine."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from ngcflow.errors import InputError, Problem
from ngcflow.jobs.code.not_code import OUTPUT_MARK, is_an_output
from ngcflow.jobs.listener import Listener, OnNote
from ngcflow.jobs.records import name_with_copy
from ngcflow.jobs.states import Job
from ngcflow.remote import memory
from ngcflow.remote.download import OutputDownload
from ngcflow.remote.manifests import nearest_of
from ngcflow.remote.places import Place
from ngcflow.remote.routing import place_of_job
from ngcflow.remote.server.outputs import OutputListing, list_output
from ngcflow.remote.session import Session
from ngcflow.remote.ssh_place import SshPlace
from ngcflow.workload.plan import slug
from ngcflow.workload.site import Site
from ngcflow.workload.workload import Source, current_folder

_ROUNDS = 3


@dataclass(frozen=True)
class FetchedOutput:
    """What `get` has done. The paths of files start at `folder`."""

    job: str
    folder: str
    copied: tuple[str, ...] = ()
    size: int = 0
    """The bytes that were copied."""
    unchanged: int = 0
    """How many files were here already."""
    kept: tuple[str, ...] = ()
    """Those that are newer here, and so were left as they are."""
    failed: Mapping[str, str] = field(default_factory=dict)
    """For each file that could not be copied, the reason."""


def get_output(
    job: Job | str,
    path: str | None = None,
    *,
    to: str | os.PathLike[str] | None = None,
    site: Site | Source | None = None,
    on_note: OnNote = None,
) -> FetchedOutput:
    """Copy a job's output, or a `path` in it, into the folder `to`. Nothing newer is overwritten."""
    return get(job, path, to, site, Listener(on_note))


def get(
    job: Job | str,
    path: str | None,
    to: str | os.PathLike[str] | None,
    site: Site | Source | None,
    listener: Listener,
) -> FetchedOutput:
    place = place_of_job(job, site, listener)
    fetching = _Fetching(place, job, path, to, listener)
    try:
        return place.with_session(fetching.run, patience=None)
    except OSError as error:
        remedy = "Make room, or choose another -o. The same command then goes on."
        raise InputError(Problem(f"cannot write it: {error.strerror}.", remedy, error.filename)) from None


class _Fetching:
    def __init__(
        self,
        place: Place,
        job: Job | str,
        path: str | None,
        to: str | os.PathLike[str] | None,
        listener: Listener,
    ) -> None:
        self._place = place
        self._job = job
        self._path = path
        self._to = to
        self._listener = listener
        self._download: OutputDownload | None = None

    def run(self, session: Session) -> FetchedOutput:
        """A file that a running job has changed meanwhile is listed again."""
        if isinstance(self._job, Job):
            self._job = session.ask(name_with_copy, self._job)
        for _ in range(_ROUNDS):
            listing = session.ask(list_output, self._job, self._path)
            if self._download is None:
                self._job = session.ask(name_with_copy, listing.job)
                self._download = OutputDownload(self._folder_for(listing), self._listener)
            download = self._download
            if self._place.is_here and os.path.realpath(download.folder) == os.path.realpath(listing.base):
                message = "the output is on this machine already."
                self._listener.note(Problem(message, "To copy it to another folder, add -o FOLDER."))
                return FetchedOutput(listing.job.id, download.folder, unchanged=_count_files(listing))
            download.fetch(session, listing)
            if not download.failed:
                break
        if self._to is None and not is_an_output(os.listdir(download.folder)) and not self._is_code(listing):
            open(os.path.join(download.folder, OUTPUT_MARK), "wb").close()  # Or the next `run` would send it.
        failed = {**listing.unreadable, **download.failed}
        unchanged = len(download.unchanged - download.copied.keys())
        size = sum(download.copied.values())
        return FetchedOutput(
            listing.job.id,
            download.folder,
            tuple(download.copied),
            size,
            unchanged,
            tuple(download.kept),
            failed,
        )

    def _is_code(self, listing: OutputListing) -> bool:
        return listing.job.code is not None and listing.base == listing.job.code.source

    def _folder_for(self, listing: OutputListing) -> str:
        """Its own place here, if this machine has named that. A host alone may not choose where we write."""
        if self._to is not None:
            return os.path.abspath(self._to)
        if not isinstance(self._place, SshPlace):
            return listing.base
        host = self._place.host
        _, here = memory.as_a_copy(listing.base) or ("", "")
        if nearest_of(here, memory.remembered(host, "outputs")) or here in memory.remembered(host, "code"):
            return here
        name = f"{listing.job.name[:60]}-{self._job}"
        if listing.job.code and listing.base == listing.job.code.path:
            name += "-code"
        return os.path.join(current_folder(), slug(name))


def _count_files(listing: OutputListing) -> int:
    return sum(not file.is_folder for file in listing.files.values())
