-- Leases due selections to one replica. If it dies, they come due again when the lease ends.
--
-- KEYS     the due set
-- ARGV     the time; the end of the lease; the most to take
-- Returns  the members taken, and when the most overdue of the rest was due, or nil

local DUE, now, lease_end, most = KEYS[1], unpack(ARGV)

local members = redis.call('ZRANGE', DUE, '-inf', now, 'BYSCORE', 'LIMIT', 0, most)
for _, member in ipairs(members) do redis.call('ZADD', DUE, lease_end, member) end
local oldest = redis.call('ZRANGE', DUE, '-inf', now, 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')
return {members, oldest[2] or false}
