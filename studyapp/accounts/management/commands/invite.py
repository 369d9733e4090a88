from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from studyapp.accounts.services import password_link_issue, user_create, user_find


class Command(BaseCommand):
    help = "Print a link on which a coordinator chooses a password, new or forgotten."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email", help="or the username of an existing account")
        parser.add_argument("--administrator", action="store_true", help="may see and manage everything")

    def handle(self, *args: Any, email: str, administrator: bool, **options: Any) -> None:
        user = user_find(email) or user_create(email=email, can_create=True)
        if administrator:
            user.is_superuser = True
            user.save(update_fields=["is_superuser"])
        self.stdout.write((settings.SITE_URL or "http://127.0.0.1:8000") + password_link_issue(user))
