-- One new link a request. The argument is an API key.
local sent, headers = 0, {}

function init(arguments)
  headers = { Authorization = "Bearer " .. arguments[1], ["Content-Type"] = "application/json" }
end

function request()
  sent = sent + 1
  local body = ('{"long_url": "https://example.com/articles/%d/%d?utm_source=bench"}'):format(os.time(), sent)
  return wrk.format("POST", "/api/v1/urls", headers, body)
end
