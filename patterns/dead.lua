-- The start of a queue's script, on any server: its dead letters. native.lua or queue.lua follows.
-- ARGV[1] names an action, and the rest is its arguments.
--
-- KEYS[1] to KEYS[3] are the ready lists, highest priority first; a list's place is its level.
-- `dead` holds bare elements, oldest first, and any program may push, move or trim them. So what
-- is known of each is beside it, in the hash `notes` under the element's SHA-1. A note reads
-- "copies level tries unix-ms reason": equal elements share the note of the last to die.
-- `job` is the key of the id that the action is about.
local dead, notes, job = unpack(KEYS, 4)
local NORMAL = 2
local actions = {}

local advance -- puts in its place every job whose time has come
local ring -- tells the workers that a job is ready

-- A full server lets a script go on once it has made a write. Workers must, or the queue never drains.
local function writeEvenIfFull()
  redis.call('HDEL', notes, '')
end

local function noteOn(element)
  local name = redis.sha1hex(element)
  local copies, note = string.match(redis.call('HGET', notes, name) or '0 ', '^(%d+) (.*)')
  return note, name, tonumber(copies)
end

local function bury(element, level, tries, ms, reason)
  -- A program that takes dead letters with list commands leaves their notes.
  if redis.call('LLEN', dead) == 0 then redis.call('DEL', notes) end
  local _, name, copies = noteOn(element)
  redis.call('HSET', notes, name, string.format('%d %d %d %.0f ', copies + 1, level, tries, ms) .. reason)
  redis.call('RPUSH', dead, element)
end

-- remove takes an element off `dead`, and returns 1 or 0.
local function remove(element, revive)
  local note, name, copies = noteOn(element)
  local ready = KEYS[tonumber(string.match(note, '^%d') or NORMAL)]
  if revive == '1' then redis.call('LLEN', ready) end -- a key of another type must fail first
  if redis.call('LREM', dead, 1, element) == 0 then return 0 end
  if revive == '1' then
    redis.call('RPUSH', ready, element)
    ring()
  end
  if copies > 1 then
    redis.call('HSET', notes, name, copies - 1 .. ' ' .. note)
  else
    redis.call('HDEL', notes, name)
  end
  return 1
end

function actions.countDead()
  advance()
  return redis.call('LLEN', dead)
end

-- letters replies with element, note, element, note... for the indexes from first to last.
function actions.letters(first, last)
  local reply = {}
  for i, element in ipairs(redis.call('LRANGE', dead, first, last)) do
    reply[2 * i - 1], reply[2 * i] = element, (noteOn(element))
  end
  return reply
end

function actions.removeThese(revive, ...)
  writeEvenIfFull()
  local removed = 0
  for _, element in ipairs({ ... }) do
    removed = removed + remove(element, revive)
  end
  return removed
end

function actions.removeOldest(revive, count)
  return actions.removeThese(revive, unpack(redis.call('LRANGE', dead, 0, count - 1)))
end
