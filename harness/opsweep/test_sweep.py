"""The suite that pytest collects. The plugin puts its items in this function's place."""


def test_group() -> None:
    raise RuntimeError("opsweep's plugin is not loaded: use `opsweep run`, or pytest in a checkout")
