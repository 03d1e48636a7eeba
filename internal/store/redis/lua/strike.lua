-- Counts strikes, and returns the positions, from 0, of those that reach their limit.
-- ARGV: the most addresses to hold, then address, after and within for each strike.
local strikes, ends = unpack(KEYS)
local width = 14 -- of one time in a tally, with the space after it

purge(strikes, ends)

local reached, last = {}, now
for i = 2, #ARGV, 3 do
  local address, after, within = ARGV[i], tonumber(ARGV[i + 1]), tonumber(ARGV[i + 2])
  local tally = (redis.call('HGET', strikes, address) or '') .. string.format('%013d ', now)
  local first = 1
  while tonumber(tally:sub(first, first + width - 1)) < now - within do
    first = first + width
  end
  tally = tally:sub(first)
  if #tally / width >= after then
    drop(strikes, ends, address, address)
    table.insert(reached, (i - 2) / 3)
  elseif take_share(strikes, address, address, now + within, true) then
    redis.call('HSET', strikes, address, tally)
    redis.call('ZADD', ends, now + within, address)
    last = math.max(last, now + within)
  end
end

local excess = redis.call('ZCARD', ends) - ARGV[1]
if excess > 0 then
  for _, address in ipairs(redis.call('ZRANGE', ends, 0, excess - 1)) do
    redis.call('ZREM', ends, address) -- even if the hash has been deleted
    drop(strikes, ends, address, address)
  end
end
extend_ttl(strikes, last)
extend_ttl(ends, last)
return reached
