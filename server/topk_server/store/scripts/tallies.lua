-- Records one report of tallies, once.
--
-- ARGV[2]  the time
-- ARGV[3]  the blob that marks the report's request id as used
-- ARGV[4]  the report's fingerprint
-- ARGV[5]  its round
-- ARGV[6]  its number of votes
-- ARGV[7]  its log records
-- Returns  'counted', 'late', 'duplicate', 'reused', 'ended' or 'over budget'; the head; and
--          whether the round should be reviewed

local head, packed = load_head()
local now, round, votes = tonumber(ARGV[2]), tonumber(ARGV[5]), tonumber(ARGV[6])

local outcome = 'duplicate'
local earlier = redis.call('HGET', BLOBS, ARGV[3])
if earlier and earlier ~= ARGV[4] then return {'reused', packed, 0} end
if not earlier then
  if votes > 0 and head.phase >= SEALED then return {'ended', packed, 0} end
  if votes > head.budget - head.votes then return {'over budget', packed, 0} end
  outcome = head.phase == COLLECTING and round == head.round and 'counted' or 'late'
  redis.call('HSET', BLOBS, ARGV[3], ARGV[4])
  if votes > 0 then
    redis.call('RPUSH', LOG, ARGV[7])
    head.votes, head.active_at = head.votes + votes, math.max(head.active_at, now)
    if outcome == 'counted' then head.received = head.received + votes end
  end
end
local saved, ripe = save_head(head, now)
return {outcome, saved, ripe and 1 or 0}
