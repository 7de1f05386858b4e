-- Phones visiting each code in a file, in turn, through a proxy and from public addresses. With a
-- second argument every request has an address of its own, so that each click is a new visitor's.
local prepared, sent, is_crowd = {}, 0, false

-- No mail filter has a range in these /8s. Some hosting firms do, where a browser's headers make a person.
local BLOCKS = { 24, 34, 49, 60, 70, 71, 73, 75, 76, 78, 79, 82, 86, 88, 90, 92, 97, 99, 106 }

local function last_header(number, host)
  local block, rest = BLOCKS[number % #BLOCKS + 1], number / #BLOCKS
  return ("X-Forwarded-For: %d.%d.%d.%d\r\n\r\n"):format(block, rest % 256, rest / 256 % 256, host)
end

function init(arguments)
  is_crowd = arguments[2] ~= nil
  for code in io.lines(arguments[1]) do
    local number = #prepared
    local head = wrk.format("GET", "/" .. code, {
      Accept = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
      ["Accept-Encoding"] = "gzip, deflate, br",
      ["Accept-Language"] = "en-GB,en;q=0.9",
      Referer = ("https://news%d.example.org/story"):format(number % 20),
      ["Sec-Fetch-Dest"] = "document",
      ["Sec-Fetch-Mode"] = "navigate",
      ["Sec-Fetch-Site"] = "cross-site",
      ["User-Agent"] = ("Mozilla/5.0 (iPhone; CPU iPhone OS 18_%d like Mac OS X) AppleWebKit/605.1.15"):format(number % 7)
        .. " (KHTML, like Gecko) Version/18.0 Mobile/15E148 Safari/604.1",
    }):sub(1, -3)
    prepared[number + 1] = is_crowd and head or head .. last_header(number, 1)
  end
end

function request()
  sent = sent + 1
  local head = prepared[sent % #prepared + 1]
  return is_crowd and head .. last_header(sent, os.time() % 256) or head
end
