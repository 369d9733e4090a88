"""Named ways to train a generator. No torch here, so that forms can list them."""

from dataclasses import dataclass

BINS = 10
WEIGHTS_FILE = "generator.safetensors"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    title: str
    channels: int  # after the first convolution, in both networks
    blocks: int
    group: int  # the images that batch norm sees together
    groups: int  # whose gradients add up to one step
    generator_every: int  # the discriminator learns at every step, the generator at this interval
    learning_rate: float
    reconstruction_weight: float = 3
    decays: bool = False  # the learning rate falls to nothing, which settles a short run
    epochs: int = 0
    steps: int = 0  # instead of epochs

    @property
    def batch(self) -> int:
        return self.group * self.groups

    def steps_for(self, images: int) -> int:
        return self.steps or self.epochs * (images // self.batch)


RECIPES = {
    "published": Recipe(
        title="As published: 500 passes over the images (days on a GPU)",
        channels=64,
        blocks=9,
        group=4,
        groups=8,
        generator_every=5,
        learning_rate=2e-4,
        epochs=500,
    ),
    "reduced": Recipe(
        title="Reduced: a small network with coarse results, for trying things out without a GPU",
        channels=16,
        blocks=2,
        group=4,
        groups=1,
        generator_every=1,
        learning_rate=1e-3,
        decays=True,
        steps=1500,
    ),
}


def sheet_file(step: int) -> str:
    return f"sheet-{step}.png"
