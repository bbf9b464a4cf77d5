-- Appends one piece to a large value that commit.lua will move into place. Unused, it expires.
--
-- KEYS  the staging key
-- ARGV  the piece

redis.call('APPEND', KEYS[1], ARGV[1])
redis.call('EXPIRE', KEYS[1], 600)
