-- Records an edit of a session, and publishes it. Gives -1 if the session would watch too much.
-- A session is a hash of the messages that made it what it is, and is listed in one of two indexes.
local id, most, most_bytes, most_watched = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
local action, field, message, hearer, patience = ARGV[6], ARGV[7], ARGV[8], ARGV[9], ARGV[10]
-- `sizes` has the bytes that each live session takes, and `usage` the bytes of URIs that each watches,
-- with the total taken. `evicted` lists sessions whose keys sweep.lua has yet to delete.
local key, live, ended, sizes, usage, evicted = unpack(KEYS, 3)
-- As long as a session's token lasts.
local year = 365 * 24 * 3600

local function used(name)
  return tonumber(redis.call('HGET', usage, name) or 0)
end

-- What a message takes here, and the length of the URI that it watches.
local function measure(stored)
  if not stored then
    return 0, 0
  end
  local is_uri = string.sub(field, 1, 4) == 'uri:'
  return 64 + #field + #stored, is_uri and #cjson.decode(stored).notice.edited.edit.subscribe or 0
end

local function forget(session)
  redis.call('HINCRBY', usage, 'total', 0 - (redis.call('ZSCORE', sizes, session) or 0))
  redis.call('HDEL', usage, session)
  redis.call('ZREM', sizes, session)
  redis.call('ZREM', live, session)
end

local function evict(session)
  forget(session)
  redis.call('SADD', evicted, session)
  redis.call('EXPIRE', evicted, year)
end

if redis.call('ZSCORE', ended, id) then
  return 0
end
-- With no hearer it is being put back.
if action ~= 'set' or hearer == '' then
  even_if_full()
end
if redis.call('SISMEMBER', evicted, id) == 1 then
  redis.call('DEL', key)
  redis.call('SREM', evicted, id)
end
if action == 'end' then
  forget(id)
  redis.call('DEL', key)
  redis.call('HSET', key, field, message)
else
  local old_size, old_watched = measure(redis.call('HGET', key, field))
  local size, watched = measure(action == 'set' and message)
  if used(id) + watched - old_watched > most_watched then
    return -1
  elseif action == 'set' then
    redis.call('HSET', key, field, message)
  else
    redis.call('HDEL', key, field)
  end
  redis.call('HINCRBY', usage, id, watched - old_watched)
  redis.call('HINCRBY', usage, 'total', size - old_size)
  redis.call('ZINCRBY', sizes, size - old_size, id)
end

-- What is put back must not push out anything newer.
local index = action == 'end' and ended or live
redis.call('ZADD', index, hearer == '' and 0 or microseconds(), id)
for _, name in ipairs({ key, live, ended, sizes, usage }) do
  redis.call('EXPIRE', name, year)
end
while redis.call('ZCARD', index) > most do
  evict(redis.call('ZPOPMIN', index)[1])
end
while used('total') > most_bytes do
  evict(redis.call('ZRANGE', sizes, -1, -1)[1])
end
return hearer == '' and 0 or publish(hearer, message, patience)
