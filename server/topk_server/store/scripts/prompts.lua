-- Takes the next pairs off the schedule, going round it row by row.
--
-- ARGV[2]  the time
-- ARGV[3]  how many prompts are wanted
-- ARGV[4]  the most prompts that the selection may ever hand out
-- ARGV[5]  the voter's digest, or NOBODY
-- ARGV[6]  the voter's name, which is kept for a panel
-- Returns  the round, the first serial, the number of items and the pairs (8 bytes each); then, if
--          there are too few or the wave has shut, the head and whether this voter was turned away

local ROW, ROW_BYTES = '<I5I3', 8 -- a pair and the prompts left for it
local MOST_SCANNED = 20000

local head, packed = load_head()
local now, asked, voter = tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[5]
local too_late = now >= head.cutoff and head.received >= head.minimum
if head.phase ~= COLLECTING or head.shut or too_late then
  return {head.round, head.serial, head.items, '', packed, 0}
end
local allowed = tonumber(ARGV[4]) - head.serial
if allowed <= 0 then refuse('TOO_MANY_PROMPTS') end

local wanted = math.min(asked, head.left, affordable(head), allowed)
local once = voter ~= NOBODY and not head.repeats
local judged = {}

local function offer(pair)
  if judged[pair] then return false end
  judged[pair] = true
  local member = member_of(voter, pair)
  if has(VOTERS, head.voters_size, member) then return false end
  -- Most of a crowd's prompts are ignored, so keeping them would cost more than a rare repeat.
  if head.panel == 0 and not head.paid then return true end
  if has(OFFERED, head.offered_size, member) then return false end
  head.offered_size = add(OFFERED, head.offered_size, member)
  return true
end

local taken, count = {}, 0
local unscanned = once and math.min(head.live, MOST_SCANNED) or math.huge
while count < wanted and unscanned > 0 do
  if head.cursor >= head.live then head.cursor, head.live, head.next_live = 0, head.next_live, 0 end
  local rows = math.min(head.live - head.cursor, wanted - count + (once and 32 or 0), unscanned)
  local start, before, changed = head.cursor, count, {}
  local block = redis.call('GETRANGE', SCHEDULE, start * ROW_BYTES, (start + rows) * ROW_BYTES - 1)
  for row = 1, rows do
    local pair, quota = struct.unpack(ROW, block, (row - 1) * ROW_BYTES + 1)
    local take = quota > 0 and (not once or offer(pair))
    if take then quota = quota - 1 end
    changed[row] = struct.pack(ROW, pair, quota)
    if quota > 0 then head.next_live = start + row end
    if take then
      count = count + 1
      taken[count] = changed[row]
      if count == wanted then break end
    end
  end
  if count > before then
    redis.call('SETRANGE', SCHEDULE, start * ROW_BYTES, table.concat(changed))
  end
  head.cursor, unscanned = start + #changed, unscanned - #changed
end

local turned_away = count < wanted and (count == 0 or head.live <= MOST_SCANNED)
if head.panel > 0 then
  if count > 0 then redis.call('HSETNX', BLOBS, 'name:' .. voter, ARGV[6]) end
  if turned_away then
    head.turned_away = head.turned_away + redis.call('HSETNX', OFFERED, 'done:' .. voter, '')
  end
elseif turned_away then
  head.turned_away = 1
end

local first_serial = head.serial
head.serial, head.left = head.serial + count, head.left - count
head.waiting, head.held = head.waiting + count, head.held + count
if count > 0 then head.issued_at = now end
packed = save_head(head, now)

local reply = {head.round, first_serial, head.items, table.concat(taken)}
if count < asked or head.shut then reply[5], reply[6] = packed, turned_away and 1 or 0 end
return reply
