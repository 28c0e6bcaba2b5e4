"""The query tool.

`run` starts and watches a process. In it, `child` decides how to read the text, with `yaml_reader` for YAML,
and `filters` runs jq on the values. `pitfalls` warns of a table that would mislead the filter.
"""
