-- Arguments: a file of templates, the text that a good reply holds, and the mean pause in ms.
-- A template is a line: headers and then the body, parted by tabs. In the body $N is a new number and $T a tool's.
local threads, templates, tools, marker, pause = {}, {}
local n = os.time() % 100000 * 1000000
good, bad, sample = 0, 0, ""

function setup(thread) table.insert(threads, thread) end

function init(args)
  marker, pause, tools = args[2], tonumber(args[3]), tonumber(args[4])
  for line in io.lines(args[1]) do
    local headers, body = line:match("^(.*)\t([^\t]*)$")
    table.insert(templates, {head = "POST " .. wrk.path .. " HTTP/1.1\r\n" .. headers:gsub("\t", "\r\n"), body = body})
  end
  if pause == 0 then delay = nil end
end

function delay() return math.floor(math.random() * 2 * pause + 0.5) end

function request()
  n = n + 1
  local template = templates[n % #templates + 1]
  local tool = math.floor(n / #templates) % tools
  local body = template.body:gsub("%$N", string.format("%.0f", n)):gsub("%$T", tool)
  return template.head:gsub("%$T", tool) .. "\r\nContent-Length: " .. #body .. "\r\n\r\n" .. body
end

function response(status, _, body)
  if status == 200 and body:find(marker, 1, true) and not body:sub(-200):find('"isError":true', 1, true) then
    good = good + 1
  else
    bad, sample = bad + 1, status .. " " .. body:sub(1, 300):gsub("%c", " ")
  end
end

function done(summary, latency)
  local e, thread = summary.errors, threads[1]
  print(string.format("result %d %d %d %d %d %s", thread:get("good"), thread:get("bad") + e.connect + e.read + e.write + e.timeout,
    summary.duration, latency:percentile(50), latency:percentile(99), thread:get("sample")))
end
