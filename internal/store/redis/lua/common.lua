-- Precedes each script, after the lines that set `now` to the server's time in milliseconds,
-- and `site_share` and `provider_share` to the limits of one network.

-- extend_ttl makes key last until at least the given time. The margin spares most calls a write.
local function extend_ttl(key, ends)
  if redis.call('PTTL', key) < ends - now then
    redis.call('PEXPIRE', key, ends - now + 60000)
  end
end

-- purge removes what has ended from a hash and from the sorted set that holds its ends.
-- It takes more fields than one call can add, but too few to hold up the server.
local function purge(hash, ends)
  local fields = redis.call('ZRANGE', ends, '-inf', now, 'BYSCORE', 'LIMIT', 0, 500)
  if #fields > 0 then
    redis.call('HDEL', hash, unpack(fields))
    redis.call('ZREM', ends, unpack(fields))
  end
end

-- count returns how many members of a sorted set have not ended, and removes the others.
local function count(key)
  redis.call('ZREMRANGEBYSCORE', key, '-inf', now)
  return redis.call('ZCARD', key)
end

-- shares returns the shares of a hash that an address counts against, as sharesOf does on a node:
-- a limit for each key. A key is a sorted set of one network's fields, scored by their ends.
local function shares(hash, address)
  local stem = hash .. ':in:'
  local ipv4 = address:match('^%d+%.%d+')
  if ipv4 then
    return { [stem .. ipv4] = provider_share }
  end
  -- A /64 is written with its last groups of zeros left out.
  local provider, site = address:gsub('^::', '0::'):gsub('::/64$', ':0:0'):match('^(%x+:%x+)(:%x+)')
  if provider then
    return { [stem .. provider] = provider_share, [stem .. provider .. site] = site_share }
  end
  return {}
end

-- take_share counts a field against its networks. If it needs room and one has none, it returns false instead.
local function take_share(hash, address, field, ends, needs_room)
  local limits = shares(hash, address)
  for key, limit in pairs(limits) do
    local no_room = count(key) >= limit and not redis.call('ZSCORE', key, field)
    if no_room and needs_room then
      return false
    end
  end
  for key in pairs(limits) do
    redis.call('ZADD', key, ends, field)
    extend_ttl(key, ends)
  end
  return true
end

-- drop removes a field that has not ended, and frees its share. One that ends frees its share by itself.
local function drop(hash, ends, address, field)
  if redis.call('HDEL', hash, field) == 1 then
    redis.call('ZREM', ends, field)
    for key in pairs(shares(hash, address)) do
      redis.call('ZREM', key, field)
    end
  end
end
