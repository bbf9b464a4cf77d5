-- Creates a selection, or makes one control change to it by compare-and-set.
--
-- KEYS      after the selection's own, those of the staged values
-- ARGV[2]   the time
-- ARGV[3]   MessagePack: `create`; `expect`, head fields that must be as given; `chunks`, the
--           length that the log must have, if given; `set`, head fields to change; `new_wave`;
--           `staged`, the part name and the length of each staged value
-- ARGV[4..] names and values of parts: string keys to set, `details` to append to, or else blobs
-- Returns   1, or 0 if the selection exists already or is not as expected

local now, change = tonumber(ARGV[2]), cmsgpack.unpack(ARGV[3])
local OWN_KEYS = #KEYS - #change.staged
local STRINGS = {
  state = STATE, catalog = CATALOG, plan = PLAN, schedule = SCHEDULE, standings = STANDINGS,
  details = DETAILS,
}

for at, staged in ipairs(change.staged) do
  if redis.call('STRLEN', KEYS[OWN_KEYS + at]) ~= staged[2] then return 0 end
end
local head = {}
if change.create then
  if redis.call('EXISTS', HEAD) == 1 then return 0 end
  -- Every key exists from the start, so that none can come into being without the expiry.
  redis.call('UNLINK', unpack(KEYS, 1, OWN_KEYS))
  for _, key in ipairs({DETAILS, SEEN}) do redis.call('SET', key, '') end
  for _, key in ipairs({VOTERS, OFFERED}) do redis.call('HSET', key, '', '') end
  redis.call('RPUSH', LOG, '')
else
  head = load_head()
  for field, value in pairs(change.expect) do
    if head[field] ~= value then return 0 end
  end
  if change.chunks and change.chunks ~= redis.call('LLEN', LOG) then return 0 end
end

for field, value in pairs(change.set) do head[field] = value end
for at = 4, #ARGV, 2 do
  local name, value = ARGV[at], ARGV[at + 1]
  if STRINGS[name] then
    redis.call(name == 'details' and 'APPEND' or 'SET', STRINGS[name], value)
  else
    redis.call('HSET', BLOBS, name, value)
  end
end
for at, staged in ipairs(change.staged) do
  local key, name = KEYS[OWN_KEYS + at], staged[1]
  if name == 'details' and not change.create then
    redis.call('APPEND', DETAILS, redis.call('GETDEL', key))
  else
    redis.call('RENAME', key, STRINGS[name])
  end
end
if change.new_wave then
  head.wave_start, head.waiting, head.turned_away, head.offered_size = head.serial, 0, 0, 0
  redis.call('UNLINK', OFFERED)
  redis.call('HSET', OFFERED, '', '')
end
head.kept_until = 0
save_head(head, now)
return 1
