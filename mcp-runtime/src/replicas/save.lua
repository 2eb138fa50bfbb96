-- Stores a task's record within the limits. Gives 'saved', 'lost', or the limit in the way.
-- `action` is 'create', 'save', or 'restore', which no limit stops. A finished task has no `runner`.
local action, id, record, runner = ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local owner, weight, time_left = ARGV[6], tonumber(ARGV[7]), tonumber(ARGV[8])
local most_tasks, most_bytes, is_one_of_many = tonumber(ARGV[9]), tonumber(ARGV[10]), ARGV[11] == '1'
local key, expiries, charges, usage = unpack(KEYS, 3)
local now = milliseconds()

local function used(field)
  return tonumber(redis.call('HGET', usage, field) or 0)
end

local function count(whose, tasks, bytes)
  for field, amount in pairs({ tasks = tasks, bytes = bytes }) do
    for _, name in ipairs({ field, field .. ':' .. whose }) do
      if redis.call('HINCRBY', usage, name, amount) <= 0 then
        redis.call('HDEL', usage, name)
      end
    end
  end
end

local function charge_of(task)
  local bytes, whose = string.match(redis.call('HGET', charges, task) or '', '^(%d+) (.*)$')
  return tonumber(bytes), whose
end

local function refund(task)
  local bytes, whose = charge_of(task)
  if bytes then
    count(whose, -1, -bytes)
    redis.call('HDEL', charges, task)
  end
end

-- As `has_room` in base/budget.rs.
local function has_room(limit, field)
  return limit - used(field) > (is_one_of_many and used(field .. ':' .. owner) or 0)
end

if action ~= 'create' then
  even_if_full()
end
for _, expired in ipairs(redis.call('ZRANGEBYSCORE', expiries, '-inf', now, 'LIMIT', 0, 1000)) do
  refund(expired)
  redis.call('ZREM', expiries, expired)
end

-- An ending that a client may have seen is final.
local before = redis.call('HMGET', key, 'runner', 'lost')
if before[2] then
  return 'lost'
elseif before[1] == '' or time_left == 0 then
  return 'saved'
end

local charged = charge_of(id)
if action == 'create' and not has_room(most_tasks, 'tasks') then
  return 'tasks'
elseif action == 'create' and not has_room(math.floor(most_bytes / 2), 'bytes') then
  return 'task_bytes'
elseif action == 'create' and weight > most_bytes - used('bytes') then
  return 'task_bytes'
elseif action == 'save' and charged and weight - charged > math.max(0, most_bytes - used('bytes')) then
  return 'task_bytes'
end

refund(id)
count(owner, 1, weight)
redis.call('HSET', charges, id, ARGV[7] .. ' ' .. owner)
redis.call('HSET', key, 'record', record, 'runner', runner)
redis.call('PEXPIRE', key, ARGV[8])
redis.call('ZADD', expiries, now + time_left, id)
local last = redis.call('ZRANGE', expiries, -1, -1, 'WITHSCORES')[2]
for _, ledger in ipairs({ expiries, charges, usage }) do
  redis.call('PEXPIREAT', ledger, tonumber(last))
end
return 'saved'
