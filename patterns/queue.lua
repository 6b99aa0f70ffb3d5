-- Sheaf's leases, for servers that have none. It follows dead.lua.
--
-- A job is in exactly one place: a ready list, the dead list, or the hash `held` under a receipt that
-- is in `leased` or `scheduled` with its deadline in microseconds. A held job reads
-- "level try fate element", where fate says where it goes at its deadline: L or R for an end of
-- its ready list, D for the dead list.
-- `tries` counts the deliveries of jobs that are ready again. Idle workers block on `bell`.
-- `job` exists while its id is taken, and holds the receipt of the job's delay.
local paused, leased, scheduled, held, tries, bell = unpack(KEYS, 7)
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
local BATCH = 1000

function ring()
  if redis.call('LLEN', bell) == 0 then redis.call('RPUSH', bell, 1) end
end

local function hold(timers, receipt, ms, level, try, fate, element)
  redis.call('HSET', held, receipt, level .. ' ' .. try .. ' ' .. fate .. ' ' .. element)
  redis.call('ZADD', timers, now + ms * 1000, receipt)
end

local function lookup(receipt)
  local job = redis.call('HGET', held, receipt)
  local level, try, fate, start = string.match(job, '^(%d) (%d+) (%u) ()')
  return tonumber(level), tonumber(try), fate, string.sub(job, start)
end

local function forget(timers, receipt)
  redis.call('ZREM', timers, receipt)
  redis.call('HDEL', held, receipt)
end

-- Scripts don't roll back, so a job is put in its new place before it leaves the old one.
local function place(level, try, fate, element)
  redis.call(fate .. 'PUSH', KEYS[level], element)
  if try > 0 then redis.call('HSET', tries, redis.sha1hex(element), try) end
  ring()
end

local function kill(receipt, micros, reason)
  local level, try, _, element = lookup(receipt)
  bury(element, level, try, math.floor(micros / 1000), reason)
  forget(leased, receipt)
end

-- Jobs whose leases ran out go to the front, latest first, so that they keep their order.
function advance()
  local function bringBack(timers, receipts)
    for _, receipt in ipairs(receipts) do
      local level, try, fate, element = lookup(receipt)
      if fate == 'D' then
        kill(receipt, redis.call('ZSCORE', leased, receipt), 'lease ran out')
      else
        place(level, try, fate, element)
        forget(timers, receipt)
      end
    end
  end
  bringBack(scheduled, redis.call('ZRANGEBYSCORE', scheduled, '-inf', now, 'LIMIT', 0, BATCH))
  bringBack(leased, redis.call('ZREVRANGEBYSCORE', leased, now, '-inf', 'LIMIT', 0, BATCH))
end

local function countReady()
  return redis.call('LLEN', KEYS[1]) + redis.call('LLEN', KEYS[2]) + redis.call('LLEN', KEYS[3])
end

function actions.push(level, fate, delay, window, receipt, element)
  if redis.call('EXISTS', job) == 1 then return 0 end
  if delay == '0' then
    place(tonumber(level), 0, fate, element)
  else
    hold(scheduled, receipt, delay, level, 0, fate, element)
    ring()
  end
  redis.call('SET', job, receipt, 'PX', window)
  return 1
end

function actions.unschedule(run)
  advance()
  local receipt = redis.call('GET', job)
  if not receipt or not redis.call('ZSCORE', scheduled, receipt) then return 0 end
  if run == '1' then place(lookup(receipt)) else redis.call('DEL', job) end
  forget(scheduled, receipt)
  return 1
end

-- take replies as BLLEASE does or, if no job is ready, with the milliseconds worth waiting, or
-- with 0 if the queue is paused.
function actions.take(count, term, maxTries, token, longestWait)
  advance()
  if redis.call('EXISTS', paused) == 1 then return 0 end
  -- A proxy that sends the call again sends the same token, and must get other receipts.
  token = token .. clock[1] .. '.' .. clock[2] .. '.'
  for level = 1, 3 do
    local leases = {}
    for i = 1, math.min(count, BATCH) do
      local element = redis.call('LINDEX', KEYS[level], 0)
      if not element then break end
      local digest = redis.sha1hex(element)
      local try = (redis.call('HGET', tries, digest) or 0) + 1
      local last = try >= tonumber(maxTries)
      -- A last try goes out alone, so that a job that kills its worker takes no batch along.
      if last and i > 1 then break end
      local receipt = token .. string.format('%04d', i)
      hold(leased, receipt, term, level, try, last and 'D' or 'L', element)
      redis.call('LPOP', KEYS[level])
      redis.call('HDEL', tries, digest)
      leases[i] = { receipt, element, try }
      if last then break end
    end
    if #leases > 0 then
      if countReady() > 0 then ring() end
      return { KEYS[level], leases }
    end
  end
  redis.call('DEL', bell)
  local wait = tonumber(longestWait)
  for _, timers in ipairs({ scheduled, leased }) do
    local soonest = redis.call('ZRANGE', timers, 0, 0, 'WITHSCORES')[2]
    if soonest then wait = math.min(wait, math.ceil((soonest - now) / 1000)) end
  end
  return math.max(wait, 2)
end

function actions.stats()
  advance()
  return { countReady(), redis.call('ZCARD', leased), redis.call('ZCARD', scheduled), redis.call('LLEN', dead),
    redis.call('EXISTS', paused) }
end

-- onLease makes an action that runs only on a live lease, and replies whether it did.
local function onLease(action)
  return function(receipt, ...)
    local deadline = redis.call('ZSCORE', leased, receipt)
    if not deadline or tonumber(deadline) <= now then return 0 end
    action(receipt, ...)
    return 1
  end
end

actions.renew = onLease(function(receipt, term)
  redis.call('ZADD', leased, now + term * 1000, receipt)
end)

actions.ack = onLease(function(receipt)
  forget(leased, receipt)
end)

actions.bury = onLease(function(receipt, reason)
  kill(receipt, now, reason)
end)

actions.nack = onLease(function(receipt, delay, reason)
  local _, _, fate = lookup(receipt)
  if fate == 'D' then
    kill(receipt, now, reason)
  else
    redis.call('ZADD', scheduled, now + delay * 1000, receipt)
    redis.call('ZREM', leased, receipt)
    ring()
  end
end)

actions.release = onLease(function(receipt)
  local level, try, _, element = lookup(receipt)
  place(level, try - 1, 'L', element)
  forget(leased, receipt)
end)

if ARGV[1] ~= 'push' then writeEvenIfFull() end
return actions[ARGV[1]](unpack(ARGV, 2))
