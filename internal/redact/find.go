package redact

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A value as the shell or a configuration file has it. It takes three groups.
const quotedOrBare = `(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'` + "`" + `;|&<>]+))`

var (
	// named finds the values of secrets' names in scripts, and in files that are not YAML. The name is the first group.
	named = []*regexp.Regexp{
		regexp.MustCompile(`(?i)([\w.-]*` + secretWords + `)["']?[ \t]*=[ \t]*\[?` + quotedOrBare),
		regexp.MustCompile(`(?im)^[ \t]*([\w.-]*` + secretWords + `) += +([^"'\[\s].*\S)`),
		regexp.MustCompile(`(?im)(?:^[ \t#-]*|[{,"']\s*)([\w.-]*` + secretWords + `)["']?:[ \t]*(?:(?:bearer|basic|token) )?` + quotedOrBare),
		// Within a sentence, a plain word after the colon is more likely the rest of an error.
		regexp.MustCompile(`(?i)(` + secretWords + `): ([\w!#%*+@^-]*(?:\d[\w!#%*+@^-]*[a-z]|[a-z][\w!#%*+@^-]*\d)[\w!#%*+@^-]*)`),
		regexp.MustCompile(`(?i)(?:^|\s)(--?[\w-]*` + secretWords + `)[ \t]+` + quotedOrBare),
	}
	// placed finds the secrets that URLs and common programs have in a place of their own.
	placed = []*regexp.Regexp{
		regexp.MustCompile(`://[^/\s:@]*:(?:([^/\s]+)|(\d*[^\d/\s][^\s@]*))@`),
		regexp.MustCompile(`://([\w-]{16,})@|\w:(\S+)@(?:tcp|unix)\(`),
		regexp.MustCompile(`(?:\s-u|\s--user|\buser add)[ =]["']?[^\s:]+:([^\s"']+)`),
		regexp.MustCompile(`(?:\b(?:mysql\w*|mariadb|sshpass|login)\b[^\n|;&]*?\s-p ?|\bredis-cli\b[^\n|;&]*?\s-a |\bhtpasswd +-\w*b\w* +(?:\S*/\S+ +)?\S+ +)` + quotedOrBare),
		regexp.MustCompile(`\b(?:echo|printf)(?: +-n| +["']?%s\S*)? +` + quotedOrBare + ` *\|[^\n|]*(?:--password-stdin|\bchpasswd\b)`),
		regexp.MustCompile(`(?i)\b(?:password|identified by) +'([^'\n]+)'|\bbearer +([\w+/.=~-]*\d[\w+/.=~-]*)|\blogin +\S+ +password +(\S+)`),
		regexp.MustCompile(`\b([a-z0-9]{6}\.[a-z0-9]{16}\b|(?:gh[pousr]_|github_pat_|glpat-|xox[abps]-)[\w-]{10,})`),
	}
	patchesSecret = regexp.MustCompile(`\bpatch\s+secrets?\b`)
	separators    = regexp.MustCompile(`[\s,:"]+`)
	makesSecret   = regexp.MustCompile(`\bcreate\s+secret\b`)
	literal       = regexp.MustCompile(`--from-literal[= ](?:[\w.-]+=` + quotedOrBare + `|"[\w.-]+=([^"]*)"|'[\w.-]+=([^']*)')`)
	// embedded is JSON or flow-style YAML as a program's argument.
	embedded = regexp.MustCompile(`'([\[{][^']*)'|("[\[{](?:[^"\\]|\\.)*")`)
	hereDoc  = regexp.MustCompile(`<<-?\s*["']?(\w+)["']?.*\n`)
	// reference is a value that only says where the secret is, or that there is none.
	reference = regexp.MustCompile(`^(?:(?i:true|false|null|~)?|\$\{\w+\}|(?s:\$\(.*)|\{\{.*|/(?:etc|var|run|root|home|tmp|usr|opt|mnt|dev)/[\w./-]*|\[redacted\])$`)
	// loggedSecret is how klog names a Secret, as in the last lines of a crashed controller that its Pod has. Learning
	// that would mask the namespace everywhere.
	loggedSecret = regexp.MustCompile(`^Secret="[a-z0-9-]+/[a-z0-9.-]+"$`)
	// notAValue is what follows a name in a text, and yet is another flag, a substitution, or the start of a structure.
	notAValue = regexp.MustCompile(`^(?:--|\$[{(]|[\[{|>])`)
	variable  = regexp.MustCompile(`^\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d)$`)
)

// InText returns the secrets that a script or a file shows to be such. What is YAML or JSON in it is read as that.
func InText(text string) []string { return finder{}.inText(text) }

// InYAML returns the secrets in a tree, and the scalars that are wholly one.
func InYAML(root *yaml.Node) (secrets []string, whole []*yaml.Node) {
	return finder{whole: &whole}.inNode(root), whole
}

// finder looks through a text, and the texts within that.
type finder struct {
	depth int
	whole *[]*yaml.Node
	// inSecret is set within a command that patches a Secret, whose data has no kind beside it.
	inSecret bool
}

// mayHoldSecret spares most lines of a large file the patterns.
var mayHoldSecret = hasInAnyCase("pass", "pw", "pin", "secret", "token", "cred", "auth", "key", "bearer", "identified", "login", "literal",
	"@", " -u", "user", " -p", " -a ", "gh", "github_", "glpat", "xox")

// maxDepth is how many texts within texts are read, which keeps the work in step with the size.
const maxDepth = 4

func (f finder) inText(text string) (secrets []string) {
	if f.depth++; f.depth > maxDepth || len(text) < Shortest {
		return nil
	}
	var suspect strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		if mayHoldSecret([]byte(line)) || hasTokenTail([]byte(line)) {
			suspect.WriteString(line)
		}
	}
	add := func(groups []string) {
		// Between single quotes nothing is a variable or a structure.
		value := cmp.Or(groups[1:]...)
		if quoted := strings.Contains(groups[0], "'"+value+"'"); !f.isReference(value) && (quoted || !notAValue.MatchString(value)) {
			// In flow style a value ends at a bracket, and in the shell it does not.
			secrets = append(secrets, value, strings.TrimRight(value, ",)]}"))
		}
	}
	for _, pattern := range named {
		for _, groups := range pattern.FindAllStringSubmatch(suspect.String(), -1) {
			if !aboutSecret.MatchString(groups[1]) && !loggedSecret.MatchString(groups[0]) {
				add(slices.Delete(groups, 1, 2))
			}
		}
	}
	patterns := placed
	if makesSecret.MatchString(suspect.String()) {
		patterns = append(slices.Clip(patterns), literal)
	}
	for _, pattern := range patterns {
		for _, groups := range pattern.FindAllStringSubmatch(suspect.String(), -1) {
			add(groups)
		}
	}
	f.inSecret = f.inSecret || patchesSecret.MatchString(suspect.String())
	f.whole = nil
	for _, document := range documentsIn(text) {
		for decoder := yaml.NewDecoder(strings.NewReader(document)); ; {
			var root yaml.Node
			if decoder.Decode(&root) != nil {
				break
			}
			if root.Content[0].Kind != yaml.ScalarNode {
				secrets = append(secrets, f.inNode(&root)...)
			}
		}
	}
	return secrets
}

// isReference takes $NAME for one only within a text, which a shell may read.
func (f finder) isReference(value string) bool {
	return reference.MatchString(value) || f.depth > 0 && variable.MatchString(value)
}

// documentsIn returns the parts of a text that may be YAML.
func documentsIn(text string) (documents []string) {
	if strings.Contains(text, ":") {
		documents = append(documents, text)
	}
	for _, groups := range embedded.FindAllStringSubmatch(text, -1) {
		argument := groups[1]
		// The shell's escapes within double quotes are among YAML's.
		if argument != "" || yaml.Unmarshal([]byte(groups[2]), &argument) == nil {
			documents = append(documents, argument)
		}
	}
	for rest := text; ; {
		start := hereDoc.FindStringSubmatchIndex(rest)
		if start == nil {
			return documents
		}
		var body strings.Builder
		for line := range strings.Lines(rest[start[1]:]) {
			if strings.TrimSpace(line) == rest[start[2]:start[3]] {
				break
			}
			body.WriteString(line)
		}
		documents, rest = append(documents, strings.ReplaceAll(body.String(), "\n\t", "\n")), rest[start[1]+body.Len():]
	}
}

// inNode follows an alias only to a scalar or a Secret's data. Any other is visited where its anchor is.
func (f finder) inNode(node *yaml.Node) (secrets []string) {
	if node.Kind == yaml.ScalarNode {
		return f.inText(node.Value)
	}
	for i, inner := range node.Content {
		switch {
		case node.Kind == yaml.MappingNode && i%2 == 0:
		case node.Kind == yaml.MappingNode && f.holdsData(node, node.Content[i-1].Value):
			secrets = append(secrets, f.inData(inner, node.Content[i-1].Value == "data")...)
		case i > 0 && resolved(inner).Kind == yaml.ScalarNode && announces(node, node.Content[i-1].Value):
			secrets = append(append(secrets, f.secret("", inner)...), f.rest(node, i+1)...)
		case node.Kind == yaml.MappingNode && node.Content[i-1].Value == "content" && secretFile.MatchString(fieldOf(node, "path")):
			secrets = append(append(secrets, f.secret("", inner)...), separators.Split(resolved(inner).Value, -1)...)
		default:
			secrets = append(secrets, f.inNode(inner)...)
		}
	}
	return secrets
}

func resolved(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func fieldOf(mapping *yaml.Node, key string) string {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return resolved(pair[1]).Value
		}
	}
	return ""
}

// holdsData reports whether a key has the values of a Secret, or of a patch of one.
func (f finder) holdsData(mapping *yaml.Node, key string) bool {
	return key == "stringData" || key == "data" && (f.inSecret || fieldOf(mapping, "kind") == "Secret")
}

// announces reports whether a secret comes after this key of a mapping, or after this item of a list of arguments.
func announces(parent *yaml.Node, before string) bool {
	if parent.Kind != yaml.MappingNode {
		return strings.HasPrefix(before, "-") && !strings.Contains(before, "=") && IsSecretName(before)
	}
	if before != "value" && before != "equals" {
		return IsSecretName(before)
	}
	// A variable of a container, a flag that a step sets, or the place that a JSON patch changes or a check reads.
	return IsSecretName(fieldOf(parent, "name")) || IsSecretName(fieldOf(parent, "flag")) || secretPath.MatchString(fieldOf(parent, "path"))
}

// secret takes a scalar that is one, and its name if it is of a Secret's data.
func (f finder) secret(name string, node *yaml.Node) []string {
	value := resolved(node).Value
	// YAML takes a password that begins with ! for a tag.
	if tag := resolved(node).Tag; strings.HasPrefix(tag, "!") && !strings.HasPrefix(tag, "!!") {
		value = strings.TrimSpace(tag[1:] + " " + value)
	}
	if f.isReference(value) {
		return nil
	}
	if f.whole != nil {
		*f.whole = append(*f.whole, node)
	}
	return f.inSetting(name, value)
}

func (f finder) inSetting(name, value string) []string {
	if isPublic(name, value) {
		return nil
	}
	return append(f.inText(value), value)
}

// rest takes the keys without values that follow a secret in a mapping. In flow style, a password that has a comma and
// no quotes goes on as those.
func (f finder) rest(mapping *yaml.Node, key int) (secrets []string) {
	for ; mapping.Kind == yaml.MappingNode && key+1 < len(mapping.Content); key += 2 {
		if value := mapping.Content[key+1]; value.Tag != "!!null" || value.Value != "" || value.Line != mapping.Content[key-1].Line {
			break
		}
		secrets = append(secrets, f.secret("", mapping.Content[key])...)
	}
	return secrets
}

func (f finder) inData(data *yaml.Node, encoded bool) (secrets []string) {
	if resolved(data).Kind != yaml.MappingNode {
		return f.secret("", data)
	}
	data = resolved(data)
	for i := 0; i+1 < len(data.Content); i += 2 {
		name, node := data.Content[i].Value, data.Content[i+1]
		if node.Tag == "!!null" {
			continue
		}
		secrets = append(append(secrets, f.secret(name, node)...), f.rest(data, i+2)...)
		if plain, err := base64.StdEncoding.DecodeString(resolved(node).Value); encoded && err == nil {
			secrets = append(secrets, f.inSetting(name, string(plain))...)
		}
	}
	return secrets
}
