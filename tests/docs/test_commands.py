"""Runs the commands and programs that the docs show, on tiny generated inputs with the names that they use."""

import io
import json
from pathlib import Path

import pytest
from django.core.management import call_command, get_commands, load_command_class
from PIL import Image

from inference.availability import has_inference
from studyapp.jobs.models import Job
from studyapp.studies.services.lifecycle import study_close
from tests.support import audits, docs, studies
from tests.support.installation import Installation
from tests.support.reads import seven_arms

# What stands for the docs' placeholders. Others, such as MODEL, serve as they are.
TYPED = {"N": "2", "CLASS": "MEL", "M": "dermoscopic", "EMAIL": "someone@example.org"}
# These never end, leave the process, or need published weights. Their own tests run them.
ONLY_PARSED = {"serve", "worker", "demo", "backup", "restore", "add_generator"}
COMMANDS = [line for line in docs.fenced_lines() if line.words[:1] == ["dermstudy"]]


def typed(line):
    return [TYPED.get(word, word) for word in line.words[1:]]


def parsed(line):
    name, *arguments = typed(line)
    parser = load_command_class(get_commands()[name], name).create_parser("dermstudy", name)
    return vars(parser.parse_args(arguments))


def is_run(line):
    return line.words[1] not in ONLY_PARSED and parsed(line).get("card", "card.json") == "card.json"


def write_reads(path):
    """A seven-arm study, with every column that the docs use."""
    reads = seven_arms()
    is_melanoma = reads["case"].factorize()[0] % 5 < 2
    says_melanoma = is_melanoma == reads["correct"].astype(bool)
    names = {True: "melanoma", False: "naevus"}
    reads = reads.assign(
        truth=list(map(names.get, is_melanoma)),
        answer=says_melanoma.map(names),
        rating=20 + 40 * says_melanoma + reads.index % 3 * 10,
    )
    (reads.to_excel if path.suffix == ".xlsx" else reads.to_csv)(path, index=False)


def write_pairs(folder):
    folder.mkdir()
    for member, pixels in zip(("benign", "malignant"), audits.members(1), strict=True):
        Image.fromarray(pixels).save(folder / f"17_{member}.png")


def write_model(weights, card):
    import timm
    from safetensors.torch import save_file

    [text] = (text for page, text in docs.blocks("json") if page == "models.md")
    card.write_text(text)
    settings = json.loads(text)
    save_file(timm.create_model(settings["networks"][0], num_classes=2).state_dict(), weights)


def make_inputs(name, given):
    """Whatever the command names, and is not about to make."""
    if name == "import_cases":
        studies.write_cases(given["path"], 1)
    elif name == "import_pairs":
        write_pairs(given["path"])
    elif name == "analyse":
        write_reads(given["file"])
    elif name == "add_model":
        write_model(given["files"][0], Path(given["card"]))
    elif given.get("audit"):
        audit = audits.make_audit()
        type(audit).objects.update(name=given["audit"])
        for person in "AB":
            audits.label_next(audits.enrol(audit, f"Simulated {person}"))
    elif given.get("study"):
        make_study(given["study"], is_closed=name == "export")
    elif given.get("dataset"):
        make_dataset(name, given)


def make_study(name, *, is_closed):
    dataset = studies.make_dataset(Path("cases"), per_class=2)
    study = studies.launched(studies.make_draft(dataset, "two-arm" if is_closed else "seven-arm", name=name))
    if is_closed:
        for seat in range(2):
            studies.answer_next(studies.enrol(study, seat), correct=lambda read: read.pk % 3)
        study_close(study, user=None)


def make_dataset(name, given):
    dataset = studies.make_dataset(
        Path("cases"), name=given["dataset"], per_class=8 if name == "train" else 1
    )
    if name == "import_predictions":
        rows = [f"{key},0.6,0.1,0.1,0.1,0.1" for key in dataset.cases.values_list("key", flat=True)]
        given["file"].write_text("\n".join([",".join(["case", *studies.CLASSES]), *rows]))
    if model := given.get("model"):
        from tests.support.redness_model import add_redness_model

        add_redness_model(Path.cwd(), dataset, name=model, width=16, height=16)
    if generator := given.get("generator"):
        about = {"model": model, "dataset": dataset.name, "recipe": "reduced", "steps": 1}
        call_command("train_generator", name=generator, stdout=io.StringIO(), **about)


@pytest.mark.parametrize("line", COMMANDS, ids=str)
def test_a_command_works(line, db, tmp_path, monkeypatch):
    name, given = line.words[1], parsed(line)
    if not is_run(line):
        return
    if get_commands()[name].startswith("inference") and not has_inference():
        pytest.skip("needs the inference extra")
    if name == "train":
        from inference.engine.training.recipes import RECIPES
        from tests.support.models import QUICK_HEAD

        monkeypatch.setitem(RECIPES, "default", QUICK_HEAD)  # So that nothing is downloaded.
    monkeypatch.chdir(tmp_path)
    make_inputs(name, given)
    call_command(*typed(line), stdout=(said := io.StringIO()))
    assert said.getvalue().strip()
    assert not Job.objects.exclude(state=Job.State.DONE).exists()
    if out := given.get("out"):
        assert any(out.iterdir()) if out.is_dir() else out.stat().st_size


def test_the_backup_is_made_and_restored(tmp_path):
    lines = [line for line in COMMANDS if line.words[1] in {"backup", "restore"}]
    for line in lines:
        site = Installation(**{"home": "home", "DATABASE_URL": "", **line.settings})
        said = site.run(*typed(line), cwd=tmp_path).stdout
    assert said.startswith("Restored")


@pytest.mark.parametrize(("page", "code"), list(docs.blocks("python")), ids=lambda text: text[:20])
def test_a_program_runs(page, code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_reads(Path("reads.csv"))
    exec(code, {})
    assert "%" in capsys.readouterr().out
