-- Comes before every script. A script may touch only the keys in KEYS.
local leases, nothing, channels = KEYS[1], KEYS[2], ARGV[1]

local function microseconds()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end

local function milliseconds()
  return math.floor(microseconds() / 1000)
end

-- At `maxmemory`, Redis lets a script write only if it starts by deleting.
local function even_if_full()
  redis.call('DEL', nothing)
end

-- Gives how many receipts to wait for: none from a replica that has missed its heartbeat.
local function publish(hearer, message, patience)
  local lively = redis.call('ZCOUNT', leases, milliseconds() - patience, '+inf')
  return math.min(redis.call('PUBLISH', channels .. hearer, message), math.max(lively, 1))
end

