-- Sets when a selection next needs a look, or removes it from the indexes.
--
-- KEYS  the due set; the tenant's listing, entries and running set
-- ARGV  the due set's member; when it is due; the id; 'at', 'by' (no later than), 'ended' or 'gone'

local DUE, LISTING, ENTRIES, RUNNING = unpack(KEYS)
local member, due, id, how = unpack(ARGV)

if how == 'gone' then
  redis.call('ZREM', LISTING, redis.call('HGET', ENTRIES, id) or '')
  redis.call('HDEL', ENTRIES, id)
  redis.call('ZREM', DUE, member)
elseif how == 'by' then
  redis.call('ZADD', DUE, 'LT', due, member)
else
  redis.call('ZADD', DUE, due, member)
end
if how == 'gone' or how == 'ended' then redis.call('SREM', RUNNING, id) end
