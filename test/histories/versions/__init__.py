"""Histories under a row mode and merge_by, against a model that only looks at the source's rows."""
