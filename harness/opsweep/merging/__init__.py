"""Joins the saved shards of a run, after checking that they make up one."""
