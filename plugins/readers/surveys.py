"""The CSV exports of Qualtrics and SurveyMonkey, whose headers take more than one row."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from labelweave.core import Reader, Source, Table, parsed_by_library
from labelweave.plugins.readers.grid import Row, tables_from_rows

_QUALTRICS = (
    "StartDate,EndDate,Status,IPAddress,Progress,Duration (in seconds),Finished,RecordedDate,RecipientLastName,"
    "RecipientFirstName,RecipientEmail,ExternalReference,LocationLatitude,LocationLongitude,DistributionChannel"
)
_SURVEY_MONKEY = "Collector ID,Start Date,End Date,IP Address,Email Address,First Name,Last Name"


class Surveys(Reader):
    """The CSV exports of Qualtrics and SurveyMonkey. An option's column is named `question [option]`."""

    suffixes = (".csv",)

    def claims(self, source: Source) -> bool:
        if source.path.suffix.lower() not in self.suffixes:
            return False
        first = next(source.lines(), "").replace('"', "")
        if not first.startswith(("StartDate,", "Respondent ID,Collector ID,")):
            return False
        top = [cells for _, cells in islice(_rows(source), 3)]
        return _is_qualtrics(top) or (len(top) > 1 and top[0][0] == "Respondent ID" and top[1][:1] == [""])

    def read_tables(self, source: Source) -> Iterator[Table]:
        rows = _rows(source)
        top = list(islice(rows, 3))
        if len(top) < 2:
            raise source.error("it has no rows of data")
        if _is_qualtrics([cells for _, cells in top]):
            tool, names, body, bookkeeping = "Qualtrics", top[0][1], [], _QUALTRICS
        else:
            tool, names, body, bookkeeping = (
                "SurveyMonkey",
                _joined(top[0][1], top[1][1]),
                top[2:],
                _SURVEY_MONKEY,
            )
        for table in tables_from_rows(chain([(1, names)], body, rows), source, ragged=False, line=1):
            own = [name for name in bookkeeping.split(",") if name in table.cells]
            yield replace(
                table,
                roles=dict.fromkeys(own, "ignore"),
                left_out=dict.fromkeys(own, "it is the tool's bookkeeping"),
                decisions=replace(table.decisions, export=tool),
            )


def _rows(source: Source) -> Iterator[Row]:
    parser, line = csv.reader(source.lines(), strict=True), 1
    with parsed_by_library(source.path, "CSV"):
        for cells in parser:
            yield line, cells
            line = parser.line_num + 1


def _is_qualtrics(top: list[list[str]]) -> bool:
    """Under the names come the questions' texts, and then their import ids."""
    return len(top) == 3 and "".join(top[2][:1]).startswith('{"ImportId"')


def _joined(questions: list[str], options: list[str]) -> list[str]:
    """A question stands above its first option only."""
    names, question = [], ""
    for own, option in zip(questions, options):
        question = own or question
        if option in ("", "Response", "Open-Ended Response"):
            names.append(question)
        else:  # What people write in is no option.
            names.append(f"{question}: {option}" if "please specify" in option else f"{question} [{option}]")
    return names
