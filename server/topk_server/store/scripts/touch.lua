-- Writes the head as it is, so that WAIT covers all that the rest of the script reads.

redis.call('SET', HEAD, select(2, load_head()), 'KEEPTTL')
