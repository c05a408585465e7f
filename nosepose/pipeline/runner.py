"""The loop over many files: in order, on all cores, and past any that cannot be read."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from functools import partial
from itertools import chain, groupby
from pathlib import Path

from nosepose.errors import InputError
from nosepose.files import checked_size, remove_scratch
from nosepose.media.sequences import is_numbered
from nosepose.pipeline.inputs import InputFile, table_names
from nosepose.pipeline.journal import Journal, resuming, stamped
from nosepose.pipeline.predictor import Predictor
from nosepose.pipeline.side_by_side import BackgroundPredictor, made_now
from nosepose.results.schema import Row
from nosepose.results.writers import check_destination, write_results
from nosepose.workers import in_threads


class NothingReadError(InputError):
    """Raised in place of an empty table, which could replace an earlier one."""


class Runner:
    def __init__(
        self,
        predictor: Predictor,
        files: Sequence[InputFile],
        report: Callable[[str], object] = lambda _: None,
    ) -> None:
        """`report` hears of each fault as it is met."""
        options = predictor.options
        for name, value in ("a neutral pose", options.neutral), ("people", options.people):
            if value is not None and (photo := next((f for f in files if not f.is_video), None)):
                checked_size(photo.path)  # a mistyped name is no photo
                raise InputError(
                    f"{photo.path}: {name} is for videos; give the photos in another run"
                    + ", or give fps to read them as a video" * is_numbered(photo.path)
                )
        self.predictor, self.files, self._report = predictor, files, report
        self.faults: dict[InputFile, str] = {}
        self.unread = 0
        """How many of the files with a fault gave no row at all."""

    def write(self, out: Path | None) -> None:
        """The result table, to standard output or to a file, with which a run can be resumed."""
        with (
            resuming(out, self.predictor) if out else nullcontext() as journal,
            closing(self.rows(journal)) as rows,
        ):
            options = self.predictor.options
            write_results(options.formatted(rows), out, options.columns_for(len(self.files)))

    def write_each(self, folder: Path) -> None:
        """A table for each file that gives a row, as OpenFace writes them."""
        options, tables = self.predictor.options, table_names(self.files, folder)
        for table in tables:
            check_destination(table)
        remove_scratch(tables)
        with (
            resuming(folder / "tables", self.predictor) as journal,
            closing(self.by_file(journal)) as results,
        ):
            for rows, table in zip(results, tables, strict=True):
                if first := next(rows, None):
                    write_results(options.formatted(chain([first], rows)), table, options.columns)

    def rows(self, journal: Journal | None = None) -> Generator[Row, None, None]:
        """In the order of the files."""
        with closing(self.by_file(journal)) as results:
            for rows in results:
                yield from rows
        if self.files and self.unread == len(self.files):
            raise NothingReadError(f"no file could be read: {self.faults[self.files[0]]}")

    def by_file(self, journal: Journal | None = None) -> Generator[Iterator[Row], None, None]:
        """Each file's rows, which must be taken before the next file's."""
        remove_scratch(path for file in self.files for path in file.outputs)
        with closing(self.attempts(journal)) as attempts:
            for rows, file in zip(attempts, self.files, strict=True):
                yield self._until_a_fault(file, rows)

    def attempts(self, journal: Journal | None) -> Generator[Iterator[Row], None, None]:
        """As `by_file`, but the rows end in the file's InputError if it has one."""
        attempt, threads = (
            partial(self._attempt, journal, self.predictor, iter),
            self.predictor.threads,
        )
        # By name alone: the threads look inside the others, and leave any video among them to us.
        for videos, group in groupby(self.files, lambda file: file.is_named_a_video):
            files = [*group]
            if not videos:
                yield from in_threads(attempt, files, "Finding poses", threads)
            elif min(len(files), threads) == 1:
                yield from map(attempt, files)
            else:
                background = BackgroundPredictor(self.predictor, len(files))
                work = partial(self._attempt, journal, background, made_now)
                yield from in_threads(work, files, "Tracking", threads, background.stop)

    def _attempt(
        self,
        journal: Journal | None,
        predictor: Predictor,
        made: Callable[[Iterator[Row]], Iterator[Row]],
        file: InputFile,
    ) -> Iterator[Row]:
        try:
            if journal is None:
                return made(predictor.rows(file))
            if journal.has(file):
                return journal.rows(file)
            stamp, rows = stamped(file, predictor)
            return journal.noting(file, stamp, made(rows))
        except InputError as fault:
            return ending_in(str(fault))  # the exception would keep the pixels alive

    def _until_a_fault(self, file: InputFile, rows: Iterator[Row]) -> Iterator[Row]:
        row = None
        try:
            for row in rows:
                yield row
        except InputError as fault:
            self.unread += row is None
            self.faults[file] = str(fault) + ". The frames that were read are kept" * bool(row)
            self._report(self.faults[file])


def ending_in(fault: str, rows: Iterable[Row] = ()) -> Iterator[Row]:
    """The rows, and then the fault if there is one."""
    yield from rows
    if fault:
        raise InputError(fault)
