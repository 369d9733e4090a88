import subprocess
import sys

from django.core.management import get_commands, load_command_class

from studyapp.config.cli import our_commands
from studyapp.config.home import OUR_PACKAGES
from tests.support.installation import ROOT, Installation


def test_the_overview_has_every_commands_own_help_and_starts_nothing(tmp_path):
    site = Installation(tmp_path / "home", DATABASE_URL="")
    command = [sys.executable, "-X", "importtime", "manage.py", "--help"]
    done = subprocess.run(command, env=site.environment, cwd=ROOT, capture_output=True, text=True)
    ours = {name: app for name, app in get_commands().items() if app.startswith(OUR_PACKAGES)}
    assert set(ours) == set(our_commands())
    for name, app in ours.items():
        assert f"{name:<20}{load_command_class(app, name).help}\n" in done.stdout
    assert "django" not in done.stderr and not site.home.exists()
    assert site.run("--version").stdout.startswith("DermStudy 0.")


def test_without_the_extra_a_model_command_says_how_to_add_it(tmp_path):
    site = Installation(tmp_path, DATABASE_URL="")
    code = "import sys; sys.modules['torch'] = None; import studyapp.__main__"
    command = [sys.executable, "-c", code, "predict", "--model", "Any", "--dataset", "Any"]
    done = subprocess.run(command, env=site.environment, capture_output=True, text=True)
    assert done.returncode == 1 and 'pip install "dermstudy[inference]"' in done.stderr


def test_a_mistake_is_one_plain_message(tmp_path):
    site = Installation(tmp_path, DATABASE_URL="")
    for arguments, message in {
        ("backup", tmp_path / "no" / "b.zip"): f"There is no folder {tmp_path / 'no'}.",
        ("restore", tmp_path / "b.zip"): f"{tmp_path / 'b.zip'}: No such file or directory.",
        ("analyze",): 'There is no command "analyze". Did you mean "analyse"? `dermstudy --help` lists them.',
    }.items():
        done = site.run(*arguments, check=False)
        assert (done.returncode, done.stderr.strip()) == (1, message)
