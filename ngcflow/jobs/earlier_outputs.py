"""The outputs of the jobs that a new one waits for, which it may mount before they exist."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ngcflow.errors import InputError, fault
from ngcflow.jobs.folders import same_output
from ngcflow.jobs.lineage import family_of, lineage_of
from ngcflow.jobs.preflight import expanded
from ngcflow.jobs.progress import Progress, progress_of
from ngcflow.jobs.record import Record
from ngcflow.jobs.request import Request
from ngcflow.jobs.status import as_recorded
from ngcflow.workload import after, paths, sweep_arrays
from ngcflow.workload.common_fields import Mount
from ngcflow.workload.findings import Findings
from ngcflow.workload.paths import JobPath
from ngcflow.workload.workload import Workload


def with_after_bound(request: Request, earlier: Sequence[Record]) -> Request:
    """With the folder that it stands for in place of each {after}."""
    if not earlier:
        return request
    workload = request.read()
    binder = _Binder(workload, earlier)
    mounts = tuple(binder.mount(mount) for mount in workload.mounts)
    folders = {}
    for field in ("code", "output", "home"):
        path = getattr(workload, field)
        if path:
            folders[field] = binder.path(path, field)
    findings = binder.findings
    if workload.code and after.number_in(workload.code) is not None and not workload.live:
        message = "code: {after} cannot be frozen, as the job has yet to make it."
        findings.error("code", message, "Add --live.")
    findings.raise_errors()
    bound = replace(
        workload,
        code=folders.get("code"),
        output=folders.get("output"),
        home=folders.get("home"),
        mounts=mounts,
        _origins=findings.origins,
    )
    return request.with_workload(bound)


def yet_to_be_made(earlier: Sequence[Record]) -> list[str]:
    """The output folders of those jobs that have not ended, as this machine reads their paths."""
    folders = []
    for record in earlier:
        if as_recorded(record).state == "succeeded":
            continue
        try:
            output = _output_of(record)
        except InputError:  # It has none that a path could name.
            continue
        for index in record.indices:
            folders.append(expanded(output.bind(paths.INDEX, str(index))))
    return [folder for folder in dict.fromkeys(folders) if folder]


def _output_of(record: Record) -> JobPath:
    written = record.workload().get("output")
    if not written:
        message = f"job {record.id} has no output folder."
        raise fault(message, "Set output in its workload, or write the path in full.")
    return same_output(paths.parse_path(str(written), None), record, lineage_of(record))


class _Binder:
    def __init__(self, workload: Workload, earlier: Sequence[Record]) -> None:
        self._workload = workload
        self._earlier = earlier
        self.findings = Findings()
        self.findings.origins = dict(workload._origins)

    def mount(self, mount: Mount) -> Mount:
        source = self.path(mount.source, "mounts", mount)
        bound = mount._replace(source=source)
        if mount.target == mount.source:
            bound = bound._replace(target=source)
        origins = self.findings.origins
        if ("mounts", mount) in origins:
            origins["mounts", bound] = origins["mounts", mount]
        return bound

    def path(self, path: JobPath, field: str, item: Mount | None = None) -> JobPath:
        """As it was, if it has no placeholder or that is at fault."""
        number = after.number_in(path)
        if number is None:
            return path
        try:
            return after.bound(path, self._folder_of(self._job(number)))
        except InputError as error:
            problem = error.problems[0]
            message = f"{field}: {{after{number}}}: {problem.message}"
            self.findings.error(field, message, problem.remedy, item=item)
            return path

    def _job(self, number: str) -> Record:
        count = len(self._earlier)
        if not number and count > 1:
            remedy = "Write {after1}, {after2} and so on, in the order of the --after flags."
            raise fault(f"it could be any of {count} jobs.", remedy)
        position = int(number or 1)
        if position > count:
            raise fault(f"there is no --after number {position}.", "Add one.")
        return self._earlier[position - 1]

    def _folder_of(self, record: Record) -> JobPath:
        """Where each copy has a folder, a copy gets that of the copy with its own number."""
        output = _output_of(record)
        if paths.INDEX not in output.variables:
            return output
        own = self._workload.array
        if self._workload.sweep:
            own = sweep_arrays.array_of(self._workload)
        # A job that has run some copies again shares its folders with those that ran the others.
        copies = progress_of(family_of(lineage_of(record)))
        if len(record.indices) == 1 and (not own or len(copies) == 1):
            return output.bind(paths.INDEX, str(record.indices[0]))
        if not own:
            above = str(output).partition(str(paths.Variable(paths.INDEX)))[0].rpartition("/")[0]
            remedy = f"Give this job the same array, or mount the folder that holds them all:  {above}"
            raise fault(f"each copy of job {record.id} has an output of its own.", remedy)
        for index in sorted(set(own.indices).difference(record.indices)):
            _require_success(record, index, copies.get(index))
        return output


def _require_success(record: Record, index: int, copy: Progress | None) -> None:
    """Of a copy that the job of `record` does not run, and that is therefore not waited for."""
    if copy is None:
        remedy = "Each copy gets the output of the copy with its number, so give both the same array."
        raise fault(f"job {record.id} has no copy {index}.", remedy)
    if copy.state != "succeeded":
        message = f"copy {index} of job {copy.job_id} has not succeeded: its state is {copy.state}."
        raise fault(message, "Wait for it, run it again, or leave it out of array.")
