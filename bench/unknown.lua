-- Codes that no link has, and never the same one twice.
local sent, head, tail = 0, nil, nil

function init()
  head, tail = wrk.format("GET", "/CODE"):match("^(.*)CODE(.*)$")
end

function request()
  sent = sent + 1
  return head .. "none" .. sent .. tail
end
