package redact

import (
	"regexp"
	"slices"
	"strings"
)

// secretWords are how the name of a secret ends, be it a field's, a flag's or a variable's.
const secretWords = `(?:password|passwd|passphrase|secret|token|credentials?|authorization|(?:\b|_|require|master)(?:pass|pwd?|auth|pin)|` +
	`(?:api|access|secret|private|client|certificate|encryption|signing|session|master|licen[cs]e)[_-]?key(?:[_-]data)?|` +
	`(?-i:_KEY|(?:PASSWORD|SECRET|TOKEN)[A-Z0-9_]*))`

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords + `$`)
	secretPath = regexp.MustCompile(`(?i)^/stringData/|` + secretWords + `(?:$|["']\)?\])`)
	// aboutSecret is the name of what only says where a secret is or how it is used.
	aboutSecret = regexp.MustCompile(`(?i)(?:_(?:file|path|dir|name|url|ttl|ref|type|mode|length|enabled)|(?:existing|tls|pull)_?secret|(?:topology|label|selector|partition|sort|cache)_key)$`)
	// secretFile is the name of a file that holds nothing else.
	secretFile = regexp.MustCompile(`(?i)(?:(?:passw(?:or)?d|secret|token|credential)s?(?:\.(?:csv|txt))?|netrc|pgpass|\.key)$`)
	// publicName is that of a setting which is kept beside secrets, and is none.
	publicName = regexp.MustCompile(`(?i)(?:^|[_.-])(?:user|username|db|database|host|hostname|port|namespace|name|server|cluster|context|region|bucket|type|url|endpoint|apiVersion|kind)$`)
	// plainValue is made of small words and numbers, as names and addresses are.
	plainValue = regexp.MustCompile(`^(?:[a-z]{1,15}\d{0,2}|\d{1,5}|k8s)(?:[_./:-]+(?:[a-z]{1,15}\d{0,2}|\d{1,5}|k8s))*/?$`)
)

// commonWords would hide the shapes of secrets, or what a report is about, and anybody would guess them.
var commonWords = strings.Fields(`true false null none enabled disabled kind data stringdata secret secrets token password bearer basic
goroutine created http https localhost admin root default config kubernetes kube-system kubeadm kubelet kubectl etcd containerd coredns`)

func isCommon(value string) bool {
	return len(value) < Shortest || strings.Contains(Mask, value) || slices.Contains(commonWords, strings.ToLower(value))
}

// IsSecretName reports whether what has this name is a secret: DB_PASSWORD, --token, apiKey.
func IsSecretName(name string) bool {
	return !strings.Contains(name, " ") && secretName.MatchString(name) && !aboutSecret.MatchString(name)
}

// isPublic reports whether a setting of a Secret is a user's name, an address or the like. It is masked where it stands,
// but to mask it everywhere would leave little of a log.
func isPublic(name, value string) bool {
	return publicName.MatchString(name) && plainValue.MatchString(value)
}
