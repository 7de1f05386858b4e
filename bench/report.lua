-- Appended to each script: one line for the benchmark to read.
function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout + errors.status
  print(("result %d %d %d %d"):format(summary.requests, summary.duration, latency:percentile(99), failed))
end
