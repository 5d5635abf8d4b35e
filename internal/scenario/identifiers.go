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
	reasonPattern   = regexp.MustCompile(`^[A-Za-z]\w{0,127}$`)
)

const maxDNSName = 253

func (v value) matching(pattern *regexp.Regexp, want string) string {
	text := v.scalar()
	if text != "" && !pattern.MatchString(text) {
		v.failf("%s %s must be %s", v.name, quote(text), want)
	}
	return text
}

func (v value) service() string {
	name := strings.TrimSuffix(v.matching(servicePattern, "the plain name of a systemd service, such as kubelet"), ".service")
	if otherUnitType.MatchString(name) {
		v.failf("%s %s is another kind of unit than a service", v.name, quote(name))
	}
	return name
}

func (v value) flag() string {
	return strings.TrimLeft(v.matching(flagPattern, "a flag's name alone: a-z, 0-9 and hyphens"), "-")
}

func (v value) object() string {
	return v.matching(objectPattern, "kind/name, such as lease/kube-scheduler")
}

func (v value) jsonPath() string {
	return v.matching(jsonPathPattern, "a JSONPath on one line without braces, such as .spec.unschedulable")
}

func (v value) reason() string {
	return v.matching(reasonPattern, "one word, such as SandboxChanged")
}

func (v value) dnsName() string {
	text := v.scalar()
	valid := len(text) <= maxDNSName
	for label := range strings.SplitSeq(text, ".") {
		valid = valid && dnsLabel.MatchString(label)
	}
	if text != "" && !valid {
		v.failf("%s %s must be a DNS name: lower-case labels joined by dots", v.name, quote(text))
	}
	return text
}

func (v value) ip(want string) netip.Addr {
	text := v.scalar()
	address, err := netip.ParseAddr(text)
	if err != nil || address.Zone() != "" {
		v.failf("%s %s must be %s", v.name, quote(text), want)
	}
	return address.Unmap()
}
