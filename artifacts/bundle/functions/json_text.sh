json_text() { printf %s "$1" | perl -0777pe 's/["\\\x00-\x1f]/sprintf "\\u%04x", ord $&/ge'; }
