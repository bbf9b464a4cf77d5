-- Creates a selection, or makes one control change to it by compare-and-set.
--
-- ARGV[2]   the time
-- ARGV[3]   MessagePack: `create`; `expect`, head fields that must be as given; `chunks`, the length
--           that the log must have, if given; `set`, head fields to change; `new_wave`
-- ARGV[4..] names and values: of the string keys to set, `details` to append to, or else blobs
-- Returns   the new head, or nil if the selection exists already or is not as expected
--
-- It always writes, so a change of nothing makes WAIT cover an earlier, unconfirmed attempt.

local now, change = tonumber(ARGV[2]), cmsgpack.unpack(ARGV[3])
local STRINGS = {plan = PLAN, schedule = SCHEDULE, standings = STANDINGS}

local head = {}
if change.create then
  if redis.call('EXISTS', HEAD) == 1 then return nil end
  -- Every key exists from the start, so that none can come into being without the expiry.
  redis.call('UNLINK', unpack(KEYS))
  for _, key in ipairs({PLAN, SCHEDULE, STANDINGS, DETAILS, SEEN}) do redis.call('SET', key, '') end
  for _, key in ipairs({VOTERS, OFFERED}) do redis.call('HSET', key, '', '') end
  redis.call('RPUSH', LOG, '')
else
  head = load_head()
  for field, value in pairs(change.expect) do
    if head[field] ~= value then return nil end
  end
  if change.chunks and change.chunks ~= redis.call('LLEN', LOG) then return nil end
end

for field, value in pairs(change.set) do head[field] = value end
for at = 4, #ARGV, 2 do
  local name, value = ARGV[at], ARGV[at + 1]
  if STRINGS[name] then
    redis.call('SET', STRINGS[name], value)
  elseif name == 'details' then
    redis.call('APPEND', DETAILS, value)
  else
    redis.call('HSET', BLOBS, name, value)
  end
end
if change.new_wave then
  head.wave_start, head.waiting, head.turned_away, head.offered_size = head.serial, 0, 0, 0
  redis.call('UNLINK', OFFERED)
  redis.call('HSET', OFFERED, '', '')
end
head.kept_until = 0
return (save_head(head, now))
