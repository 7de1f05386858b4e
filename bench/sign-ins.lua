-- Wrong passwords, each for another account and from another address, so that no rate limit stops them.
local sent = 0

function request()
  sent = sent + 1
  local address = ("24.%d.%d.%d"):format(sent / 65536 % 256, sent / 256 % 256, sent % 256)
  local body = ("email=user%d@example.com&password=wrong"):format(sent)
  return wrk.format("POST", "/app/do/sign-in", { ["X-Forwarded-For"] = address }, body)
end
