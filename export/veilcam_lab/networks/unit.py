"""UNIT (Liu et al.), a baseline of ADGAN: two autoencoders that share one latent space."""

from torch import Tensor, nn

from veilcam_lab.networks.adgan import down, up


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1, bias=False),
            nn.InstanceNorm2d(width, affine=True),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, width, 3, padding=1),
        )

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = features + self.change(features)
        return changed


class Unit(nn.Module):
    """Pictures are in -1..1. Calling it translates from the first domain to the second."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        inner = 4 * width
        shared_in, shared_out = Residual(inner), Residual(inner)
        # With no batch norm: its statistics would mix the two domains with their translations.
        self.encoders = nn.ModuleList(
            nn.Sequential(
                down(3, 2 * width, 4, 2, norm=False),
                down(2 * width, inner, 4, 2, norm=False),
                *(Residual(inner) for _ in range(blocks)),
                shared_in,
            )
            for _ in range(2)
        )
        self.decoders = nn.ModuleList(
            nn.Sequential(
                shared_out,
                *(Residual(inner) for _ in range(blocks)),
                up(inner, 2 * width, 4, norm=False),
                up(2 * width, 3, 4, norm=False, ending=nn.Tanh()),
            )
            for _ in range(2)
        )

    def forward(self, picture: Tensor) -> Tensor:
        translated: Tensor = self.decoders[1](self.encoders[0](picture))
        return translated
