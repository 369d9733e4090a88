from typing import Any

from django.core.management import BaseCommand, CommandParser

from studyapp.cases.names import split_list
from studyapp.cases.tables import key
from studyapp.common.errors import Refusal
from studyapp.common.terminal import progress_bar
from studyapp.demo.readers import simulated_reader_read, simulated_readers_enrol
from studyapp.reading.queue import standing_of
from studyapp.reading.services.enrolment import free_seats
from studyapp.studies.models import Seat, Study
from studyapp.studies.names import study_named


class Command(BaseCommand):
    help = "Let simulated readers answer in some seats of a launched study, to rehearse it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--study", required=True, help="its name or number; it will say 'simulated' for good"
        )
        seats = parser.add_mutually_exclusive_group(required=True)
        seats.add_argument("--seats", metavar="A-2,B-1", help="as on the study's page of readers")
        seats.add_argument("--free-seats", action="store_true", help="every seat that nobody holds")

    def handle(self, *, study: str, seats: str | None, **options: Any) -> None:
        found = study_named(study)
        chosen = free_seats(found) if seats is None else _seats_named(found, split_list(seats))
        if not chosen:
            raise Refusal(f'There is no seat to fill in "{found}".')
        readers = simulated_readers_enrol(chosen)
        answers = 0
        with progress_bar() as show:
            for number, reader in enumerate(readers):
                show(number / len(readers), f"Seat {reader.seat}")
                answers += simulated_reader_read(reader)
        self.stdout.write(f"Simulated {answers:,} answers in seats {', '.join(map(str, chosen))}.")
        for reader in readers:
            if (status := standing_of(reader).status) != "finished":
                self.stdout.write(
                    f"Seat {reader.seat} has reads left ({status}). Name it again later to go on."
                )


def _seats_named(study: Study, names: list[str]) -> list[Seat]:
    seats = {key(str(seat)): seat for seat in study.seats.select_related("group")}
    if unknown := [name for name in names if key(name) not in seats]:
        raise Refusal(
            f"There is no seat {', '.join(unknown)}. The seats are {', '.join(map(str, seats.values()))}."
        )
    return list(dict.fromkeys(seats[key(name)] for name in names))
