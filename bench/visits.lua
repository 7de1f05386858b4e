-- Phones visiting each code in a file, in turn. With a second argument, every request comes
-- through a proxy from an address of its own, so that each click is a new visitor's.
local prepared, sent, is_crowd = {}, 0, false

function init(arguments)
  is_crowd = arguments[2] ~= nil
  for code in io.lines(arguments[1]) do
    local number = #prepared
    local request = wrk.format("GET", "/" .. code, {
      Accept = "text/html,application/xhtml+xml,*/*;q=0.8",
      ["Accept-Language"] = "en-GB,en;q=0.9",
      Referer = ("https://news%d.example.org/story"):format(number % 20),
      ["User-Agent"] = ("Mozilla/5.0 (iPhone; CPU iPhone OS 18_%d like Mac OS X) AppleWebKit/605.1.15"):format(number % 7)
        .. " (KHTML, like Gecko) Version/18.0 Mobile/15E148 Safari/604.1",
    })
    prepared[number + 1] = is_crowd and request:sub(1, -3) .. "X-Forwarded-For: " or request
  end
end

function request()
  sent = sent + 1
  local head = prepared[sent % #prepared + 1]
  if not is_crowd then
    return head
  end
  return ("%s%d.%d.%d.%d\r\n\r\n"):format(head, 24 + sent % 97, sent / 97 % 256, sent / 24832 % 256, os.time() % 256)
end
