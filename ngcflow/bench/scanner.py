"""Passes a log's lines to the readers that may want them, without a Python loop over the other lines."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence

from ngcflow.bench import gpu_use
from ngcflow.bench.formats.reader import NAN_LOSS, FormatReader, Marker
from ngcflow.bench.formats.summary import SummaryReader
from ngcflow.bench.formats.tqdm import TqdmReader
from ngcflow.bench.run_problems import RunProblemReader, has_nan_loss
from ngcflow.logfiles import BLOCK, clean_line

# Every marker is searched for until HEAD bytes follow the first reading, and again in the last TAIL bytes.
# In between, only the markers that have already occurred are.
HEAD = 4 * BLOCK
TAIL = 2 * BLOCK
# The details of a benchmark's run are searched for until this many bytes follow one of its markers.
_DETAILS = 2 * BLOCK
_LONGEST_LINE = 1 << 16


class ThroughputScanner:
    def __init__(self, readers: Sequence[FormatReader]) -> None:
        self.readers = readers
        self.problems = RunProblemReader()
        self.gpu_samples = gpu_use.GpuSamples()
        self._seen_markers: set[Marker] = set()
        self._detail_bytes_left: dict[SummaryReader, int] = {}
        self._bytes_since_first_reading = 0
        self._tail: deque[bytes] = deque()
        """The latest blocks, which wait until it is known whether they end the log."""
        self._tail_size = 0
        self._partial_line = b""

    def best_reader(self) -> FormatReader | None:
        """The first with readings, unless a later one has enough where it has just a stray line or two."""
        candidates = self._candidates()
        for reader in candidates:
            # Any program may draw a progress bar, so that is believed last.
            if reader.name != "tqdm" and (reader.count >= 3 or reader.series().kind != "series"):
                return reader
        for reader in candidates:
            if reader.count >= 3:
                return reader
        if candidates:
            return candidates[0]
        return None

    def _candidates(self) -> list[FormatReader]:
        found = [reader for reader in self.readers if reader.count]
        if any(isinstance(reader, TqdmReader) and reader.says_it_trains for reader in found):
            return [reader for reader in found if not reader.may_serve_a_trainer]
        if any(
            reader.may_serve_a_trainer and (reader.count or reader.why_no_readings) for reader in self.readers
        ):
            # An engine draws bars as it starts, which say nothing of its speed.
            return [reader for reader in found if not isinstance(reader, TqdmReader)]
        return found

    def write(self, data: bytes) -> None:
        """Takes any piece of a growing log."""
        data = self._partial_line + data.replace(b"\r", b"\n")
        end = data.rfind(b"\n") + 1
        self._partial_line = data[end:][-_LONGEST_LINE:]
        if end:
            self.feed(data[:end])

    def feed(self, block: bytes) -> None:
        """Takes whole lines."""
        if self._bytes_since_first_reading < HEAD:
            self._scan(block, all_markers=True)
            if any(reader.count for reader in self.readers):
                self._bytes_since_first_reading += len(block)
            return
        self._tail.append(block)
        self._tail_size += len(block)
        while self._tail_size - len(self._tail[0]) >= TAIL:
            oldest = self._tail.popleft()
            self._tail_size -= len(oldest)
            self._scan(oldest, all_markers=False)

    def finish(self) -> None:
        self.write(b"\n")
        while self._tail:
            self._scan(self._tail.popleft(), all_markers=True)
        self._tail_size = 0

    def _scan(self, block: bytes, *, all_markers: bool) -> None:
        expects_samples = all_markers or bool(self.gpu_samples)
        if not expects_samples or gpu_use.MARKER not in block:
            self._dispatch(block, all_markers)
            return
        # A sample may land in the middle of the program's line, which is whole again once it is taken out.
        *pieces, after_last_sample = gpu_use.SAMPLE.split(block)
        cut_line = b""
        for text, sample in zip(pieces[::2], pieces[1::2], strict=True):
            end = text.rfind(b"\n") + 1
            if end:
                self._dispatch(cut_line + text[:end], all_markers)
                cut_line = b""
            cut_line += text[end:]
            position = max(reader.count for reader in self.readers)
            self.gpu_samples.add(clean_line(sample), position)
        self._dispatch(cut_line + after_last_sample + b"\n", all_markers)

    def _dispatch(self, block: bytes, all_markers: bool) -> None:
        for reader in (*self.readers, self.problems):
            if not reader.markers and not reader.context_markers:
                reader.read(_decode_block(block))
            elif isinstance(reader, SummaryReader):
                if all_markers or reader.count:
                    self._read_summary(reader, block, all_markers)
            elif all_markers:
                self._read_marked_lines(reader, block, (*reader.markers, *reader.context_markers))
            elif reader.count:
                seen = [marker for marker in reader.markers if marker in self._seen_markers]
                self._read_marked_lines(reader, block, seen)

    def _read_summary(self, reader: SummaryReader, block: bytes, all_markers: bool) -> None:
        markers = (*reader.markers, *reader.context_markers)
        searched = markers if all_markers else reader.markers
        if any(_lines_with(marker, block) for marker in searched):
            self._detail_bytes_left[reader] = len(block) + _DETAILS
        if self._detail_bytes_left.get(reader, 0) > 0:
            self._detail_bytes_left[reader] -= len(block)
            self._read_marked_lines(reader, block, (*markers, *reader.detail_markers))

    def _read_marked_lines(self, reader: FormatReader, block: bytes, markers: Iterable[Marker]) -> None:
        ends: dict[int, int] = {}
        for marker in markers:
            lines = _lines_with(marker, block)
            if lines:
                self._seen_markers.add(marker)
                ends.update(lines)
        for start in sorted(ends):
            line = block[start : min(ends[start], start + _LONGEST_LINE)]
            if line.isascii() and b"\x1b" not in line:
                text = line.decode()
            else:
                text = clean_line(line) + "\n"
            reader.read(text)
            if has_nan_loss(text):
                self.problems.failure = NAN_LOSS


def _lines_with(marker: Marker, block: bytes) -> dict[int, int]:
    """The end of each line that holds the marker, by its start."""
    ends: dict[int, int] = {}
    end = 0
    while True:
        if isinstance(marker, bytes):
            at = block.find(marker, end)
        else:
            match = marker.search(block, end)
            at = match.start() if match else -1
        if at < 0:
            return ends
        start = block.rfind(b"\n", 0, at) + 1
        end = block.find(b"\n", at) + 1 or len(block)
        ends[start] = end


def _decode_block(block: bytes) -> str:
    if b"\x1b" in block:
        return clean_line(block)
    return block.decode(errors="replace")
