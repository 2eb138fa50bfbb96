-- Gives a task's record, and when it was first found with no replica to run it.
local key, now = KEYS[3], ARGV[2]

local runner = redis.call('HGET', key, 'runner')
if runner and runner ~= '' and not redis.call('ZSCORE', leases, runner) then
  even_if_full()
  redis.call('HSETNX', key, 'lost', now)
end
return redis.call('HMGET', key, 'record', 'lost')
