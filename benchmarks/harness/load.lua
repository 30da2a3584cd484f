-- For wrk: send the requests of a file in turn, and end with one line of JSON.
local prepared, sent = {}, 0

function init(arguments)
  for line in io.lines(arguments[1]) do
    local path, body = line:match("^(.-)\t(.*)$")
    body = body and body:gsub("\t", "\n")
    prepared[#prepared + 1] = body and wrk.format("POST", path, { ["Content-Type"] = "application/json" }, body)
      or wrk.format("GET", line)
  end
end

function request()
  sent = sent % #prepared + 1
  return prepared[sent]
end

function done(summary, latency)
  local errors = 0
  for _, count in pairs(summary.errors) do
    errors = errors + count
  end
  print(string.format('{"requests": %d, "seconds": %f, "p50": %f, "p99": %f, "errors": %d}',
    summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, errors))
end
