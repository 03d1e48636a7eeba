-- Counts one request against a rate limit and returns 0, or returns the milliseconds to wait.
-- A rate limit's score is the time when it allows a whole burst again.
local rates, id = KEYS[1], ARGV[2]
local max_rates, delay, slack, deadline = tonumber(ARGV[1]), tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])

-- The node has stopped waiting. Counting this late would be held against the crawler's next request.
if now > deadline then
  return 0
end

local full = math.max(tonumber(redis.call('ZSCORE', rates, id)) or now, now)
local wait = full - now - slack
if wait > delay then
  full = now -- the server's clock was set back
elseif wait > 0 then
  return wait
end

if redis.call('ZADD', rates, full + delay, id) == 1 then
  -- Each new rate limit clears away up to two that have ended, or else makes room for itself.
  local stale = math.min(redis.call('ZCOUNT', rates, '-inf', now), 2)
  if stale > 0 or redis.call('ZCARD', rates) > max_rates then
    redis.call('ZPOPMIN', rates, math.max(stale, 1))
  end
end
extend_ttl(rates, full + delay)
return 0
