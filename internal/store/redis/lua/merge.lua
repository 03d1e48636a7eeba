-- Merges entries by the rules of ledger.Entry, and adds those that change anything to the stream.
-- ARGV: the most bans to hold, the most changes to hold, then the entries.
local bans, ends, changes, lifts, strikes, strike_ends = unpack(KEYS)
local max_bans, max_changes = tonumber(ARGV[1]), ARGV[2]

local function get(field)
  local json = redis.call('HGET', bans, field)
  return json and cjson.decode(json)
end

local function end_of(e)
  return e.pressed_until or e['until']
end

local function supersedes(e, old)
  if e.since ~= old.since then
    return e.since > old.since
  end
  return end_of(e) > end_of(old)
end

local function is_full()
  local fields = redis.call('HLEN', bans) - 1 -- without `created`
  return fields >= max_bans and fields - count(lifts) >= max_bans
end

local function admit_lift(e, field)
  for _, event in ipairs { 'manual ', 'trap ', 'strikes ' } do
    local ban = get(event .. e.address)
    if ban and ban.since <= e.since then
      drop(bans, ends, e.address, event .. e.address)
    end
  end
  count(lifts) -- to remove those that have ended
  redis.call('ZADD', lifts, end_of(e), field)
  extend_ttl(lifts, end_of(e))
  return true
end

local function admit_ban(e, field, is_new)
  local lift = get('lift ' .. e.address)
  if lift and e.since <= lift.since then
    return false
  end
  local needs_room = is_new and not e.manual
  if needs_room and is_full() then
    return false
  end
  return take_share(bans, e.address, field, end_of(e), needs_room)
end

-- put reports whether e took its slot.
local function put(e, json)
  local field = (e.manual and 'manual' or e.event) .. ' ' .. e.address
  local old = get(field)
  if end_of(e) <= now or (old and not supersedes(e, old)) then
    return false
  end
  local admit = e.event == 'lift' and admit_lift or admit_ban
  if not admit(e, field, not old) then
    return false
  end
  redis.call('HSET', bans, field, json)
  redis.call('ZADD', ends, end_of(e), field)
  return true
end

-- The field `created` keeps the keys alive without bans, so a missing key means lost data.
-- Ending the stream then makes every node send what it holds.
if redis.call('EXISTS', bans, ends) < 2 then
  redis.call('UNLINK', bans, ends, changes, lifts)
  redis.call('HSET', bans, 'created', now)
  redis.call('ZADD', ends, '+inf', 'created')
end
if redis.call('EXISTS', changes) == 0 then
  redis.call('XADD', changes, '*', 'created', now)
end
purge(bans, ends)

local last = now + 3600000
for i = 3, #ARGV do
  local e = cjson.decode(ARGV[i])
  if put(e, ARGV[i]) then
    redis.call('XADD', changes, 'MAXLEN', '~', max_changes, '*', 'entry', ARGV[i])
    last = math.max(last, end_of(e))
    if e.event ~= 'trap' then
      drop(strikes, strike_ends, e.address, e.address)
    end
  end
end
extend_ttl(bans, last)
extend_ttl(ends, last)
extend_ttl(changes, last)
return redis.status_reply('OK')
