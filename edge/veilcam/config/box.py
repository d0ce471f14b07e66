"""Settings of the box itself, which a flashed device applies at boot."""

from ipaddress import IPv4Interface
from typing import Annotated

from pydantic import Field, IPvAnyAddress, field_validator, model_validator

from veilcam.config.loading import Settings

_LABEL = r"[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
Hostname = Annotated[str, Field(pattern=rf"^{_LABEL}$")]
Server = Annotated[str, Field(pattern=rf"^{_LABEL}(\.{_LABEL})*$")]


class Box(Settings):
    hostname: Hostname | None = None
    address: IPv4Interface | None = None  # DHCP if not given
    gateway: IPvAnyAddress | None = None
    dns: tuple[IPvAnyAddress, ...] = ()
    time_servers: tuple[Server, ...] = ()
    mdns: bool = False
    update_url: str | None = Field(default=None, pattern=r"^https?://[A-Za-z0-9.:/_~\[\]%-]+$")

    @field_validator("address")
    @classmethod
    def _has_a_network(cls, address: IPv4Interface | None) -> IPv4Interface | None:
        if address and address.network.prefixlen == address.max_prefixlen:
            raise ValueError(f"add the network's size, as in {address.ip}/24")
        return address

    @model_validator(mode="after")
    def _gateway_needs_address(self) -> "Box":
        if self.gateway and not self.address:
            raise ValueError("a gateway goes with an address; DHCP brings its own")
        return self
