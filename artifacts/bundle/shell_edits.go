package bundle

import (
	"encoding/json"
	"strings"

	"github.com/relapse/relapse/internal/scenario"
)

// inPlace is a command that has Perl change $_, which is the whole of a file. A file such as /etc/hosts cannot be
// replaced, and the kubelet would read a temporary one beside a manifest.
func inPlace(change string) string {
	return `perl -0777e 'open F, "+<", shift or die "$!\n"; $_ = <F>; ` + change + `; seek F, 0, 0; truncate F, 0; print F; close F or die "$!\n"'`
}

// edit has no command for a pattern that has lost a secret, or that Perl would match otherwise.
func (q *quoter) edit(a scenario.EditFile) []block {
	pattern := toPerl(a.Replace)
	if pattern.differs || q.in(a.Replace.String()) {
		return nil
	}
	change := `s/$ENV{PATTERN}/$ENV{WITH}/g`
	if pattern.wide {
		change = `utf8::decode($_) or die "the file is not UTF-8, so edit it by hand\n"; utf8::decode($with = $ENV{WITH}); s/$ENV{PATTERN}/$with/g; utf8::encode($_)`
	}
	return q.on(a.Node, `PATTERN=%s WITH=%s `+inPlace(`$old = $_; `+change+`; $_ ne $old or die "there is nothing to replace\n"`)+` %s`, pattern.text, a.With, a.Path)
}

func (q *quoter) damage(a scenario.DamageFile, offset, length string) []block {
	change := `seek F, $at, 0; print F ~$bytes`
	if a.Truncate {
		change, length = `truncate F, $at or die "$!\n"`, "1"
	}
	return q.on(a.Node, `perl -e 'open F, "+<", shift or die "$!\n"; ($at, $n) = @ARGV; seek F, $at, 0; read F, $bytes, $n or die "the file ends before that\n"; `+change+`' %s %s %s`, a.Path, offset, length)
}

func (q *quoter) resolve(a scenario.ResolveName, hosts string) []block {
	entries := ""
	for _, address := range a.To {
		entries += address.String() + " " + a.Name + "\n"
	}
	const change = `$_ = join "", (map { s/#.*//; @f = grep { lc($_) ne lc($ENV{NAME}) } split; @f > 1 ? "@f\n" : () } split /\n/), $ENV{ENTRIES}`
	return q.on(a.Node, `NAME=%s ENTRIES=%s `+inPlace(change)+` %s`, a.Name, entries, hosts)
}

// setFlag puts the flag last in the command, in place of any earlier value. It stops at a manifest that is not laid
// out as kubeadm's are.
func (q *quoter) setFlag(a scenario.SetPodFlag, manifest string) []block {
	// The kubelet takes $$ for $, and JSON's strings are YAML's too.
	word, err := json.Marshal("--" + a.Flag + "=" + strings.ReplaceAll(a.Value, "$", "$$"))
	if err != nil || q.in(a.Value) {
		return nil
	}
	const change = `!/^  [- ] args:/m && /^  [- ] command:\n((?:    [- ] .*\n)+)/m or die "set the flag by hand\n"; ($at, $n, $words) = ($-[1], length $1, $1); ` +
		`$words =~ s/^    - ["\x27]?--\Q$ENV{FLAG}\E=.*\n(?:      .*\n)*//mg; substr($_, $at, $n) = "$words    - $ENV{WORD}\n"`
	return q.on(a.Node, `FLAG=%s WORD=%s `+inPlace(change)+` %s`, a.Flag, string(word), manifest)
}
