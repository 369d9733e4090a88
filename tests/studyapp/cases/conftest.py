import io
import itertools
import zipfile
from dataclasses import fields

import numpy as np
import pytest
from PIL import Image

from studyapp.cases.importing import dataset_import
from studyapp.cases.layouts.plan import Choices
from studyapp.common.errors import Refusal


class Files:
    """Builds what a user would bring. A value of None stands for a photo unlike any other."""

    def __init__(self, root):
        self.root = root
        self.numbers = itertools.count()

    def photo(self, format="JPEG", **options):
        pixels = np.random.default_rng(next(self.numbers)).integers(0, 256, (12, 16, 3), dtype=np.uint8)
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, format, **options)
        return file.getvalue()

    def folder(self, contents):
        folder = self.root / f"folder{next(self.numbers)}"
        for name, data in self._filled(contents):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return folder

    def zip(self, contents):
        path = self.root / f"upload{next(self.numbers)}.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in self._filled(contents):
                archive.writestr(name, data)
        return path

    def with_table(self, table, **more):
        """The table, and a photo for every .jpg that it names."""
        names = [cell for line in table.splitlines() for cell in line.split(",") if cell.endswith(".jpg")]
        return self.folder({"cases.csv": table, **dict.fromkeys(names), **more})

    def imported(self, path, **options):
        chosen = {field.name: options.pop(field.name) for field in fields(Choices) if field.name in options}
        return dataset_import(
            path=path, name=f"Set {next(self.numbers)}", choices=Choices(**chosen), **options
        )

    def refusal(self, path, **options):
        with pytest.raises(Refusal) as caught:
            self.imported(path, **options)
        return caught.value

    def _filled(self, contents):
        for name, data in contents.items():
            yield name, self.photo() if data is None else data.encode() if isinstance(data, str) else data


@pytest.fixture
def files(db, tmp_path):
    return Files(tmp_path)


@pytest.fixture
def small_set(files):
    return files.imported(
        files.with_table(
            "case,patient,diagnosis,clinical,dermoscopy,age,sex,histology report\n"
            "c1,p1,MEL,1a.jpg,1b.jpg,64,F,invasive\n"
            "c2,p2,NV,2a.jpg,2b.jpg,31,M,\n"
            "c3,p2,BCC,,3b.jpg,32,M,nodular\n"
        )
    )
