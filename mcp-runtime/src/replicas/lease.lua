-- Renews a replica's lease, and ends those that have run out.
-- Gives the number ended, or -1 if its own was gone.
local replica = ARGV[2]
local length, patience, role = tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5]
local now = milliseconds()

local renewed = redis.call('ZSCORE', leases, replica)
if not renewed and role ~= 'joining' then
  return -1
end
even_if_full()
redis.call('ZADD', leases, now, replica)
redis.call('PEXPIRE', leases, 7 * 24 * 3600 * 1000)
-- If its own renewal is late, Redis may have stalled, and the others are not to blame.
if role == 'judging' and now - renewed < patience then
  return redis.call('ZREMRANGEBYSCORE', leases, '-inf', now - length)
end
return 0
