package redact

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// secretWords are how the name of a secret ends, be it a field's, a flag's or a variable's.
const secretWords = `(?:password|passwd|passphrase|secret|token|credentials?|authorization|[_.-](?:pass|pwd?|auth|pin)|` +
	`(?:api|access|secret|private|client|certificate|encryption|signing|session|master|licen[cs]e)[_-]?key(?:[_-]data)?|(?-i:_KEY))`

// A value as the shell or a configuration file has it. It takes three groups.
const quotedOrBare = `(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'` + "`" + `;|&<>]+))`

var (
	secretName = regexp.MustCompile(`(?i)(?:^(?:pass|pwd|auth|pin)|` + secretWords + `)$`)
	secretPath = regexp.MustCompile(`(?i)^/stringData/|` + secretWords + `(?:$|["']\)?\])`)
	// inText finds the secrets of scripts and of files that are not YAML. Each has the value in its last group that matched.
	inText = []*regexp.Regexp{
		regexp.MustCompile(`(?i)` + secretWords + `["']?[ \t]*=[ \t]*` + quotedOrBare),
		regexp.MustCompile(`(?im)(?:^[ \t#-]*|[{,"']\s*)[\w.-]*` + secretWords + `["']?:[ \t]*(?:(?:bearer|basic|token) )?` + quotedOrBare),
		// Within a sentence, a plain word after the colon is more likely the rest of an error.
		regexp.MustCompile(`(?i)` + secretWords + `: ([\w!#%*+@^-]*(?:\d[\w!#%*+@^-]*[a-z]|[a-z][\w!#%*+@^-]*\d)[\w!#%*+@^-]*)`),
		regexp.MustCompile(`(?i)(?:^|\s)--?[\w-]*` + secretWords + `(?:[ \t]|\\\n)+` + quotedOrBare),
		regexp.MustCompile(`://[^/\s:@]*:([^/\s]+)@`),
		regexp.MustCompile(`\s(?:-u|--user)[ =]["']?[^\s:]+:([^\s"']+)`),
		regexp.MustCompile(`\b(?:mysql\w*|mariadb|sshpass|login)\b[^\n|;&]*?\s-p ?` + quotedOrBare),
		regexp.MustCompile(`\b([a-z0-9]{6}\.[a-z0-9]{16})\b`),
	}
	makesSecret = regexp.MustCompile(`\bcreate\s+secret\b`)
	literal     = regexp.MustCompile(`--from-literal[= ](?:[\w.-]+=` + quotedOrBare + `|"[\w.-]+=([^"]*)"|'[\w.-]+=([^']*)')`)
	// embedded is JSON or flow-style YAML as a program's argument.
	embedded = regexp.MustCompile(`'([\[{][^']*)'|("[\[{](?:[^"\\]|\\.)*")`)
	hereDoc  = regexp.MustCompile(`<<-?\s*["']?(\w+)["']?.*\n`)
	// reference is a value that only says where the secret is, or that there is none.
	reference = regexp.MustCompile(`^(?:(?i:true|false|null|~)?|\$\{\w+\}|(?s:\$\(.*)|\{\{.*|/(?:etc|var|run|root|home|tmp|usr|opt|mnt|dev)/[\w./-]*|\[redacted\])$`)
	// notAValue is what follows a name in a text, and yet is another flag, a substitution, or the start of a structure.
	notAValue = regexp.MustCompile(`^(?:--|\$[{(]|[\[{|>])`)
	variable  = regexp.MustCompile(`^\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d)$`)
)

// IsSecretName reports whether what has this name is a secret: DB_PASSWORD, --token, apiKey.
func IsSecretName(name string) bool {
	return !strings.Contains(name, " ") && secretName.MatchString(name)
}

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
}

// maxDepth is how many texts within texts are read, which keeps the work in step with the size.
const maxDepth = 4

func (f finder) inText(text string) (secrets []string) {
	if f.depth++; f.depth > maxDepth || len(text) < Shortest {
		return nil
	}
	patterns := inText
	if makesSecret.MatchString(text) {
		patterns = append(slices.Clip(patterns), literal)
	}
	for _, pattern := range patterns {
		for _, groups := range pattern.FindAllStringSubmatch(text, -1) {
			if value := cmp.Or(groups[1:]...); !f.isReference(value) && !notAValue.MatchString(value) {
				// In flow style a value ends at a bracket, and in the shell it does not.
				secrets = append(secrets, value, strings.TrimRight(value, ",)]}"))
			}
		}
	}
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
		case node.Kind == yaml.MappingNode && holdsData(node, node.Content[i-1].Value):
			secrets = append(secrets, f.inData(inner, node.Content[i-1].Value == "data")...)
		case i > 0 && resolved(inner).Kind == yaml.ScalarNode && announces(node, node.Content[i-1].Value):
			secrets = append(secrets, f.secret(inner)...)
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
func holdsData(mapping *yaml.Node, key string) bool {
	return key == "stringData" || key == "data" && fieldOf(mapping, "kind") == "Secret"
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

func (f finder) secret(node *yaml.Node) []string {
	value := resolved(node).Value
	if f.isReference(value) {
		return nil
	}
	if f.whole != nil {
		*f.whole = append(*f.whole, node)
	}
	return append(f.inText(value), value)
}

func (f finder) inData(data *yaml.Node, encoded bool) (secrets []string) {
	values := []*yaml.Node{data}
	if data = resolved(data); data.Kind == yaml.MappingNode {
		values = nil
		for pair := range slices.Chunk(data.Content, 2) {
			values = append(values, pair[1])
		}
	}
	for _, node := range values {
		secrets = append(secrets, f.secret(node)...)
		if plain, err := base64.StdEncoding.DecodeString(resolved(node).Value); encoded && err == nil {
			secrets = append(append(secrets, string(plain)), f.inText(string(plain))...)
		}
	}
	return secrets
}
