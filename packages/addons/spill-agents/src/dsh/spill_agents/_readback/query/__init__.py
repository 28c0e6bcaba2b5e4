"""The query tool: `run` starts and watches a process, in which `child` runs the jq filter."""
