package scenario

import (
	"net/netip"
	"regexp"
	"strings"
)

// These end up on a node's command lines, so none can be taken for an option or a glob.
var (
	servicePattern  = regexp.MustCompile(`^\w[\w.@:-]{0,199}$`)
	otherUnitType   = regexp.MustCompile(`\.(service|socket|target|timer|mount|automount|swap|device|path|slice|scope)$`)
	flagPattern     = regexp.MustCompile(`^-*[a-z0-9][a-z0-9-]*$`)
	objectPattern   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9.-]{0,252}/[A-Za-z0-9][\w.:-]{0,252}$`)
	jsonPathPattern = regexp.MustCompile(`^\.[^{}\p{Cc}]+$`)
	wordPattern     = regexp.MustCompile(`^[A-Za-z]\w{0,127}$`)
)

const maxDNSName = 253

func (v Value) Matching(pattern *regexp.Regexp, want string) string {
	text := v.Scalar()
	if text != "" && !pattern.MatchString(text) {
		v.Failf("%s %s must be %s", v.name, Quote(text), want)
	}
	return text
}

func (v Value) Service() string {
	name := strings.TrimSuffix(v.Matching(servicePattern, "the plain name of a systemd service, such as kubelet"), ".service")
	if otherUnitType.MatchString(name) {
		v.Failf("%s %s is another kind of unit than a service", v.name, Quote(name))
	}
	return name
}

func (v Value) Flag() string {
	return strings.TrimLeft(v.Matching(flagPattern, "a flag's name alone: a-z, 0-9 and hyphens"), "-")
}

func (v Value) Object() string {
	return v.Matching(objectPattern, "kind/name, such as lease/kube-scheduler")
}

func (v Value) JSONPath() string {
	return v.Matching(jsonPathPattern, "a JSONPath on one line without braces, such as .spec.unschedulable")
}

// Word reads one in letters and digits.
func (v Value) Word(example string) string {
	return v.Matching(wordPattern, "one word, such as "+example)
}

// IsLabel reports whether a text is a DNS label.
func IsLabel(text string) bool { return dnsLabel.MatchString(text) }

func (v Value) DNSName() string {
	text := v.Scalar()
	valid := len(text) <= maxDNSName
	for label := range strings.SplitSeq(text, ".") {
		valid = valid && dnsLabel.MatchString(label)
	}
	if text != "" && !valid {
		v.Failf("%s %s must be a DNS name: lower-case labels joined by dots", v.name, Quote(text))
	}
	return text
}

func (v Value) IP(want string) netip.Addr {
	text := v.Scalar()
	address, err := netip.ParseAddr(text)
	if err != nil || address.Zone() != "" {
		v.Failf("%s %s must be %s", v.name, Quote(text), want)
	}
	return address.Unmap()
}
