"""Named ways to train. No torch here, so that forms can list them."""

from dataclasses import dataclass, replace

DINOV2 = "vit_small_patch14_dinov2.lvd142m"
VIT_BASE = "vit_base_patch16_224.augreg2_in21k_ft_in1k"
# Near the 4:3 of most skin photographs. Other networks keep the size at which they were pretrained.
USUAL_SIZES = {DINOV2: (196, 154), "small": (80, 64)}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    title: str
    networks: tuple[str, ...]  # each is tried on every modality, and the best kept
    fine_tune: bool
    pretrained: bool = True
    head: str = "probe"
    size: tuple[int, int] | None = None  # width and height; None takes the network's usual one
    augmentation: str = "default"
    # Classes are drawn in proportion to their size to this power: 1 as they come, 0 evenly.
    sampling_power: float = 0.5
    balance: bool = True  # whatever sampling leaves uneven, the loss evens out
    hair_removal: str | None = None
    segmentation: str | None = None
    views: int = 1

    # For fine-tuning only.
    epochs: int = 8
    epoch_images: tuple[int, int] | None = None  # fewest and most; None is one pass over the images
    batch: int = 32
    learning_rate: float = 1e-4
    # Warm-up and cosine decay, weight decay, and larger steps for the head and for convolutions.
    scheduled: bool = True
    frozen_share: float = 0  # of the layers, counted from the input
    patch_dropout: float = (
        0  # a transformer's first epoch skips this share of its outer patches, its last none
    )
    patience: int = 3  # stop after this many epochs without a better validation loss


_PUBLISHED = Recipe(
    title="",
    networks=(),
    fine_tune=True,
    head="own",
    augmentation="published",
    epochs=50,
    scheduled=False,
    patience=1,
)

RECIPES = {
    "default": Recipe(
        title="Quick: adapt a pretrained network (minutes)",
        networks=(DINOV2,),
        fine_tune=False,
    ),
    "fine-tune": Recipe(
        title="Thorough: fine-tune a pretrained network (up to an hour for each kind of image)",
        networks=(DINOV2,),
        fine_tune=True,
        epoch_images=(640, 3200),
        frozen_share=0.25,
        patch_dropout=0.6,
    ),
    "small": Recipe(
        title="Tiny: a small network from scratch, for trying things out (seconds, no download)",
        networks=("small",),
        fine_tune=True,
        pretrained=False,
        head="own",
        epochs=10,
        epoch_images=(448, 3200),
        learning_rate=1e-3,
        patience=10,
    ),
    "published-multimodal": replace(
        _PUBLISHED,
        title="As Zhang et al. 2024: the best of AlexNet, VGG16, ResNet-50 and ViT (hours without a GPU)",
        networks=("alexnet", "vgg16", "resnet50.a1_in1k", VIT_BASE),
        sampling_power=0,
    ),
    "published-vit": replace(
        _PUBLISHED,
        title="As the preprocessed ViT paper: hair removal, segmentation, ViT (hours without a GPU)",
        networks=(VIT_BASE,),
        sampling_power=1,
        balance=False,
        hair_removal="published",
        segmentation="published",
    ),
}
