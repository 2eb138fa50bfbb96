-- Counts a call, as `RateLimit::admit` does. Gives whether it is allowed, and what is then owed.
-- The key holds when the allowance will be whole again. Times are in microseconds.
local key, cost, most = KEYS[3], tonumber(ARGV[2]), tonumber(ARGV[3])
local now = microseconds()

local owed = math.max(0, tonumber(redis.call('GET', key) or 0) - now)
if owed + cost > most then
  return { 0, owed }
end
owed = owed + cost
even_if_full()
redis.call('SET', key, now + owed, 'PX', math.floor(owed / 1000) + 1)
return { 1, owed }
