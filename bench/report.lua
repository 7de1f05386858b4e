-- Appended to each script: one line for the benchmark to read.
function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  local p99 = latency:percentile(99)
  print(("result %d %d %d %d %d"):format(summary.requests, summary.duration, p99, failed, errors.status))
end
