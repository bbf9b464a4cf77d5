-- Reads parts of a selection as of one moment.
--
-- ARGV[2]   how many blobs to read
-- ARGV[3..] their names; then for each range of bytes, its key's position in KEYS, start and end
-- Returns   the head, the length of the log, each blob or nil, each range

local _, packed = load_head()
local reply, blobs = {packed, redis.call('LLEN', LOG)}, tonumber(ARGV[2])
for at = 3, 2 + blobs do
  reply[#reply + 1] = redis.call('HGET', BLOBS, ARGV[at])
end
for at = 3 + blobs, #ARGV, 3 do
  reply[#reply + 1] = redis.call('GETRANGE', KEYS[tonumber(ARGV[at])], ARGV[at + 1], ARGV[at + 2])
end
return reply
