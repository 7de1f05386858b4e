-- One new link a request. The arguments are the path, a header, and the body, in which URL and CODE are filled.
local sent, path, headers, body = 0, nil, { ["Content-Type"] = "application/json" }, nil

function init(arguments)
  local name, value = arguments[2]:match("^(.-): *(.*)$")
  path, headers[name], body = arguments[1], value, arguments[3]
end

function request()
  sent = sent + 1
  local code = ("c%dx%d"):format(os.time(), sent)
  local url = "https://example.com/articles/" .. code .. "?utm_source=bench"
  return wrk.format("POST", path, headers, (body:gsub("URL", url):gsub("CODE", code)))
end
