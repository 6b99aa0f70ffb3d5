-- The steps of a queue on Sheaf that are more than one command. It follows dead.lua.
--
-- `ids` is the set of the ids that are taken. `job` exists while a job waits out its delay, and
-- reads "level end receipt element". The server writes dead letters, with their reasons, to the
-- stream `deadlog`. Every worker empties that at once, so it holds no more than were leased.
local paused, ids, deadlog = unpack(KEYS, 7)

function ring() end -- the server wakes workers itself

function advance()
  local entries = redis.call('XRANGE', deadlog, '-', '+')
  if #entries == 0 then return end
  writeEvenIfFull()
  local levels = { [KEYS[1]] = 1, [KEYS[2]] = 2, [KEYS[3]] = 3 }
  for _, entry in ipairs(entries) do
    local id, fields, letter = entry[1], entry[2], {}
    for i = 1, #fields, 2 do letter[fields[i]] = fields[i + 1] end
    bury(letter.element, levels[letter.source] or NORMAL, letter.tries, string.match(id, '^%d+'), letter.reason)
    redis.call('XDEL', deadlog, id)
  end
  redis.call('DEL', deadlog)
end

function actions.schedule(level, side, delay, window, id, element)
  if redis.call('SISMEMBER', ids, id) == 1 then return 0 end
  local receipt = redis.call('LSCHEDULE', KEYS[tonumber(level)], side == 'L' and 'LEFT' or 'RIGHT', 'PX', delay, element)[1]
  redis.call('SADDEX', ids, 'PX', window, 'MEMBERS', 1, id)
  redis.call('SET', job, table.concat({ level, side, receipt, element }, ' '), 'PX', delay)
  return 1
end

function actions.unschedule(run, id)
  local level, side, receipt, element = string.match(redis.call('GET', job) or '', '^(%d) (%u) (%S+) (.*)')
  if not level then return 0 end
  local ready = KEYS[tonumber(level)]
  if redis.call('LACK', ready, receipt)[1] == 0 then return 0 end
  if run == '1' then redis.call(side .. 'PUSH', ready, element) else redis.call('SREM', ids, id) end
  redis.call('DEL', job)
  return 1
end

function actions.stats()
  pcall(advance) -- a server that refuses writes can still count
  redis.setresp(3)
  local ready, leased, scheduled = 0, 0, 0
  for level = 1, 3 do
    local info = redis.call('LINFO', KEYS[level]).map
    ready, leased, scheduled = ready + info.ready, leased + info.leased, scheduled + info.scheduled
  end
  return { ready, leased, scheduled, redis.call('LLEN', dead) + redis.call('XLEN', deadlog), redis.call('EXISTS', paused) }
end

return actions[ARGV[1]](unpack(ARGV, 2))
