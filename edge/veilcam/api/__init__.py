"""The API process: has the network, and never sees a raw pixel."""
