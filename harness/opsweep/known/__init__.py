"""Known failures: the rules that users keep in TOML files."""
