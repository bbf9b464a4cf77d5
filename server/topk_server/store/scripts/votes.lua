-- Records the answers to prompts whose signatures the caller has checked.
--
-- ARGV[2]  the time
-- ARGV[3]  the tickets, end to end; see tickets.py
-- ARGV[4]  one byte for each: its Choice
-- Returns  one byte for each: its Outcome; the skips and the late votes among those counted; and
--          whether the round should be reviewed
--
-- It writes even if every vote is a duplicate, so that WAIT covers an unconfirmed first attempt.

local TICKET, TICKET_BYTES = '<xI5I3I4I5c6', 24 -- pair, round and side, serial, time, voter
local RECORD = '<I5I3I4c6'
local SKIP = 4
local COUNTED, DUPLICATE, SURPLUS, UNKNOWN, REPEAT, EXPIRED = '\1', '\2', '\3', '\4', '\5', '\6'
local PAGE, PAGE_BYTES, PAGE_BITS = '<i4i4i4i4i4i4i4i4', 32, 256
local TIME_WRAP = 2 ^ 40

local head = load_head()
local now, tickets, choices = tonumber(ARGV[2]), ARGV[3], ARGV[4]
local seconds = math.floor(now / 1000)
local unpack_fields, pack_fields, byte = struct.unpack, struct.pack, string.byte
local band, bor, lshift, rshift = bit.band, bit.bor, bit.lshift, bit.rshift

-- The bits are read and written a page at a time, since a batch's serials lie close together.
local pages = {}
local function load_page(number)
  local start = number * PAGE_BYTES
  local bytes = redis.call('GETRANGE', SEEN, start, start + PAGE_BYTES - 1)
  pages[number] = bytes == '' and {0, 0, 0, 0, 0, 0, 0, 0} or {unpack_fields(PAGE, bytes)}
  return pages[number]
end

local outcomes, records, recorded, late = {}, {}, 0, 0
local votes, skips = head.votes, head.skips
for at = 1, #choices do
  local pair, mark, serial, issued, voter =
    unpack_fields(TICKET, tickets, (at - 1) * TICKET_BYTES + 1)
  local place = serial % PAGE_BITS
  local number = (serial - place) / PAGE_BITS
  local page = pages[number] or load_page(number)
  local word, mask = rshift(place, 5) + 1, lshift(1, place)

  local outcome = COUNTED
  if serial >= head.serial then
    outcome = UNKNOWN -- only after Redis has lost writes
  elseif band(page[word], mask) ~= 0 then
    outcome = DUPLICATE
  elseif head.phase >= SEALED or votes >= head.budget then
    outcome = SURPLUS
  elseif serial < head.void_below then
    outcome = EXPIRED
  elseif voter ~= NOBODY and not head.repeats then
    local member = member_of(voter, pair)
    if has(VOTERS, head.voters_size, member) then
      outcome = REPEAT
    else
      head.voters_size = add(VOTERS, head.voters_size, member)
    end
  end
  outcomes[at] = outcome

  if outcome == COUNTED then
    local choice = byte(choices, at)
    page[word], page.changed = bor(page[word], mask), true
    recorded = recorded + 1
    records[recorded] = pack_fields(RECORD, pair, mark + choice - 1, seconds, voter)
    if choice == SKIP then
      skips = skips + 1
    else
      votes = votes + 1
      if head.phase ~= COLLECTING or rshift(mark, 3) ~= head.round then late = late + 1 end
    end
    if serial >= head.wave_start then head.waiting = head.waiting - 1 end
    local lag = (now - issued) % TIME_WRAP
    if lag < TIME_WRAP / 2 then -- else the clocks of two replicas differ
      head.lag_sum, head.lag_squares = head.lag_sum + lag, head.lag_squares + lag * lag
    end
  end
end

local answers_before, new_skips = head.votes + head.skips, skips - head.skips
if recorded > 0 then
  for number, page in pairs(pages) do
    if page.changed then
      redis.call('SETRANGE', SEEN, number * PAGE_BYTES, pack_fields(PAGE, unpack(page, 1, 8)))
    end
  end
  redis.call('RPUSH', LOG, table.concat(records))
  head.received = head.received + votes - head.votes - late
  head.votes, head.skips, head.held = votes, skips, head.held - recorded
  head.active_at = math.max(head.active_at, now)
end
local was_shut = head.shut
local _, ripe = save_head(head, now)

-- A shut wave waits for a time that is learnt from the lags, so it is looked at as they double.
local doubled = select(2, math.frexp(votes + skips)) > select(2, math.frexp(answers_before))
local review = ripe or (head.phase == COLLECTING and head.shut and (doubled or not was_shut))
return {table.concat(outcomes), new_skips, late, review and 1 or 0}
