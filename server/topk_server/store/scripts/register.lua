-- Enters a selection in its tenant's listing and quota, and in the due set.
--
-- KEYS     the due set; the tenant's listing, entries and running set
-- ARGV     the due set's member; when it is due; the id; the listing entry; the quota, or 0
-- Returns  1, or 0 if the quota is used up

local DUE, LISTING, ENTRIES, RUNNING = unpack(KEYS)
local member, due, id, entry, quota = unpack(ARGV)

local counted = redis.call('SISMEMBER', RUNNING, id) == 1
if quota ~= '0' and not counted and redis.call('SCARD', RUNNING) >= tonumber(quota) then
  return 0
end
redis.call('ZREM', LISTING, redis.call('HGET', ENTRIES, id) or '')
redis.call('ZADD', LISTING, 0, entry)
redis.call('HSET', ENTRIES, id, entry)
redis.call('SADD', RUNNING, id)
redis.call('ZADD', DUE, 'LT', due, member)
return 1
