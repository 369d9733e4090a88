import numpy as np
from PIL import Image

from studyapp.cases.importing import dataset_import
from studyapp.demo.lesions.camera import Skin, close_up, dermoscopy
from studyapp.demo.lesions.folder import write_lesions
from studyapp.demo.lesions.tissue import GROWERS


def test_the_same_seed_writes_the_same_folder_and_it_imports(db, tmp_path):
    for name in "ab":
        write_lesions(tmp_path / name, per_class=1)
    assert all(
        file.read_bytes() == (tmp_path / "b" / file.name).read_bytes() for file in (tmp_path / "a").iterdir()
    )
    dataset = dataset_import(path=tmp_path / "a", name="Generated")
    assert sorted(dataset.class_names) == sorted(GROWERS)
    assert list(dataset.modality_names) == ["clinical", "dermoscopic"]
    assert list(dataset.metadata_names) == ["age", "sex", "site", "skin_type"]


def test_a_melanoma_is_darker_than_the_skin_of_every_type_in_both_views():
    def brightness(image: Image.Image, box):
        return np.mean(image.convert("L").crop(box))

    for view in (close_up, dermoscopy):
        skins = []
        for fitzpatrick in range(1, 7):
            rng = np.random.default_rng(1)
            image = view(
                rng, GROWERS["Melanoma"](rng), Skin(fitzpatrick=fitzpatrick, sun_damage=0.3, hairs=0)
            )
            skins.append(brightness(image, (20, 200, 60, 280)))
            assert brightness(image, (300, 220, 340, 260)) < 0.8 * skins[-1]
        assert skins == sorted(skins, reverse=True)
