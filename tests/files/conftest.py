import pytest

from veilcam.config.service import Config
from veilcam.files.batch import make_order, sanitize_files


@pytest.fixture
def sanitize():
    """`veilcam sanitize` in this process, with a fixed seed so that outputs can be compared."""

    def run(source, out, masks=None, **policy):
        config = Config.model_validate({"runtime": {"seed": 0}, "policy": policy})
        return sanitize_files(source, out, masks, make_order(config, None), None)

    return run
