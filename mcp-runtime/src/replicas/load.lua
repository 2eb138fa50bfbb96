-- Gives a task's record, and when it was first found with no replica to run it.
local id, now = ARGV[2], ARGV[3]
local key = prefix .. 'task:' .. id

local runner = redis.call('HGET', key, 'runner')
if runner and runner ~= '' and not redis.call('ZSCORE', prefix .. 'replicas', runner) then
  even_if_full()
  redis.call('HSETNX', key, 'lost', now)
end
return redis.call('HMGET', key, 'record', 'lost')
