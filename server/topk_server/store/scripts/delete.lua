-- Removes a selection. It works on a full Redis, and writes even if nothing is there, for WAIT.

if redis.call('EXISTS', HEAD) == 1 then load_head() end
redis.call('SET', HEAD, '')
return redis.call('UNLINK', unpack(KEYS))
