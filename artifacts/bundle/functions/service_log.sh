service_log() { journalctl -q -o cat -u "$1" --since "@$(date -d "$2" +%s)"; }
