pytest_plugins = ["opsweep.plugin"]
