-- Spends ARGV[1] from every window in KEYS, or from none. Each key has two arguments: its limit
-- and its length in milliseconds. Returns whether it spent, then each window's use and time left.
local cost, admitted, windows = tonumber(ARGV[1]), 1, {}
for at, key in ipairs(KEYS) do
  local used, left = tonumber(redis.call("GET", key)), redis.call("PTTL", key)
  if left <= 0 then
    used, left = 0, tonumber(ARGV[2 * at + 1])
  end
  if used + cost > tonumber(ARGV[2 * at]) then
    admitted = 0
  end
  windows[at] = { used, left }
end
if admitted == 1 then
  for at, key in ipairs(KEYS) do
    windows[at][1] = math.max(0, windows[at][1] + cost)
    redis.call("SET", key, windows[at][1], "PX", windows[at][2])
  end
end
return { admitted, windows }
