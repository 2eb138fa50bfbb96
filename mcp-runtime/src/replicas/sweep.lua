-- Deletes sessions that session.lua has evicted. It is given each one's key and id.
local evicted, live, ended = unpack(KEYS, 3, 5)

for at = 6, #KEYS do
  local id = ARGV[at - 4]
  local is_back = redis.call('ZSCORE', live, id) or redis.call('ZSCORE', ended, id)
  if redis.call('SREM', evicted, id) == 1 and not is_back then
    redis.call('DEL', KEYS[at])
  end
end
