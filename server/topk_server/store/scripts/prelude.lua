-- Goes before every script that works on one selection.
--
-- KEYS     the selection's keys, in the order of keys.PARTS
-- ARGV[1]  the nonce that the caller knows the selection by, or 0 for any
--
-- Scripts do not roll back, so each makes all of its checks before its first write.

local HEAD, BLOBS, STATE, CATALOG, PLAN, SCHEDULE, STANDINGS, DETAILS, SEEN, LOG, VOTERS, OFFERED =
  unpack(KEYS)
local FORMAT_VERSION = 1
local COLLECTING, SEALED = 0, 2

local function refuse(reason)
  error(redis.error_reply('TOPK ' .. reason .. ' ' .. string.match(HEAD, '(%x+)}')))
end

local function load_head()
  local packed = redis.call('GET', HEAD)
  if not packed then refuse('GONE') end
  local head = cmsgpack.unpack(packed)
  if head.version > FORMAT_VERSION then refuse('NEWER') end
  if ARGV[1] ~= '0' and tonumber(ARGV[1]) ~= head.nonce then refuse('GONE') end
  return head, packed
end

-- How many more prompts the budget can stand behind.
local function affordable(head)
  if head.paid then return head.budget - head.votes - head.skips - head.held end
  return head.votes < head.budget and math.huge or 0
end

-- Returns the packed head, and whether the round should be reviewed now.
local function save_head(head, now)
  head.shut = head.left == 0 or head.received >= head.target or affordable(head) <= 0
    or (head.panel > 0 and head.turned_away >= head.panel)

  -- A running selection's keys expire a little late, so that few votes need to renew them all.
  local promised = head.active_at + head.lifetime
  local renew = promised > head.kept_until
  if renew then
    head.kept_until = promised + (head.phase < SEALED and math.floor(head.lifetime / 100) or 0)
  end
  local packed = cmsgpack.pack(head)
  redis.call('SET', HEAD, packed, 'KEEPTTL')
  if renew then
    for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, head.kept_until - now) end
  end
  local ripe = head.shut and (head.waiting == 0 or head.votes >= head.budget)
  return packed, head.phase == COLLECTING and ripe
end
