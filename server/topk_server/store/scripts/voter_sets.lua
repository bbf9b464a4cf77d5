-- Sets of (voter, pair), at about 14 bytes a member.
--
-- A set is a hash whose fields are buckets that hold their members end to end. It grows by linear
-- hashing: each BUCKET_SIZE new members split one bucket in two. The head keeps its size.

local NOBODY = '\0\0\0\0\0\0'
local MEMBER_BYTES, BUCKET_SIZE = 11, 16

local function member_of(voter, pair)
  return voter .. struct.pack('<I5', pair)
end

-- Also returns the step from a bucket to the one that it splits into.
local function bucket_of(member, size)
  local last = math.floor(size / BUCKET_SIZE)
  local step = 2 ^ (select(2, math.frexp(last)) - 1)
  local bucket = tonumber(string.sub(redis.sha1hex(member), 1, 7), 16) % (2 * step)
  return bucket > last and bucket - step or bucket, step
end

local function has(key, size, member)
  local members = redis.call('HGET', key, (bucket_of(member, size)))
  return members and string.find(members, member, 1, true)
end

-- Returns the new size.
local function add(key, size, member)
  local bucket = bucket_of(member, size)
  redis.call('HSET', key, bucket, (redis.call('HGET', key, bucket) or '') .. member)
  size = size + 1
  if size % BUCKET_SIZE == 0 then
    local new = size / BUCKET_SIZE
    local old = new - select(2, bucket_of(member, size))
    local members, halves = redis.call('HGET', key, old) or '', {[old] = '', [new] = ''}
    for at = 1, #members, MEMBER_BYTES do
      local moved = string.sub(members, at, at + MEMBER_BYTES - 1)
      local home = bucket_of(moved, size)
      halves[home] = halves[home] .. moved
    end
    redis.call('HSET', key, old, halves[old], new, halves[new])
  end
  return size
end
