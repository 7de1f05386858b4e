exclude_files = { "target", ".tools", "end2end" }
max_line_length = 130
files["bench"] = { globals = { "init", "request", "done" }, read_globals = { "wrk" } }
files["service"] = { read_globals = { "redis", "KEYS", "ARGV" } }
