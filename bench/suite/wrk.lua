-- Arguments: create, or ORDER LINKS [VISITORS]. ORDER is zipf, uniform or cycle. LINKS is a file of paths,
-- each perhaps with a space and a host after it, or the number of links of the large store to choose from.
-- VISITORS is a file that has on each line a query and then headers, with tabs between them.

local head, tail, path, count, pick

function init(args)
  if args[1] == "create" then
    local post = wrk.format("POST", "/api/v1/urls", nil, '{"long_url":"https://example.com/hopring-bench/articles/0000000000/a-typical-title"}')
    pick = function() return post end
    return
  end
  head, tail = wrk.format("GET", "/PATH"):match("^(.-)/PATH(.*)$")
  local beforeHost, afterHost = tail:match("^(.-Host: )[^\r]*(.*)$")

  count = tonumber(args[2])
  if count then
    -- A prime stride keeps the hot links from lying side by side in memory.
    path = function(rank) return string.format("/b%07d", rank * 1000003 % count) end
  else
    local paths = {}
    for line in io.lines(args[2]) do
      local withHost, found = line:gsub(" ", beforeHost)
      if found > 0 then tail = afterHost end
      paths[#paths + 1] = withHost
    end
    count = #paths
    path = function(rank) return paths[rank + 1] end
  end

  -- Zipf 0.99, by inverting the integral of x^-0.99 from 0.5 to count + 0.5.
  local low, high, turn = 0.5 ^ 0.01, (count + 0.5) ^ 0.01, 0
  local rank = ({
    zipf = function() return math.floor((low + math.random() * (high - low)) ^ 100 - 0.5) % count end,
    uniform = function() return math.random(count) - 1 end,
    cycle = function() turn = turn + 1; return turn % count end,
  })[args[1]]
  math.randomseed(os.time())
  pick = function() return head .. path(rank()) .. tail end

  if args[3] then
    local tails = {}
    for line in io.lines(args[3]) do
      for name, value in line:gmatch("\t([^:]+): ([^\t]*)") do wrk.headers[name] = value end
      tails[#tails + 1] = wrk.format("GET", "/PATH" .. line:match("^[^\t]*")):match("/PATH(.*)$")
    end
    pick = function() return head .. path(rank()) .. tails[math.random(#tails)] end
  end
end

function request() return pick() end
