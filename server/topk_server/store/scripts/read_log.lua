-- Reads a stretch of the vote log that is short enough not to hold up other callers.
--
-- ARGV[2]  the first chunk to read
-- ARGV[3]  the chunk to stop before
-- Returns  the next chunk to read, and the records

local ENOUGH_BYTES, MOST_CHUNKS = 128 * 1024, 32

load_head()
local at, stop = tonumber(ARGV[2]), tonumber(ARGV[3])
local read, bytes = {}, 0
while at < stop and bytes < ENOUGH_BYTES do
  local till = math.min(at + MOST_CHUNKS, stop)
  read[#read + 1] = table.concat(redis.call('LRANGE', LOG, at, till - 1))
  at, bytes = till, bytes + #read[#read]
end
return {at, table.concat(read)}
