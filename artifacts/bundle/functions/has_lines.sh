# Succeeds if at least $1 lines of its input match the pattern $2.
has_lines() { [ "$(PATTERN=$2 perl -lne 'utf8::decode($_); print 1 if /$ENV{PATTERN}/' | wc -l)" -ge "$1" ]; }
