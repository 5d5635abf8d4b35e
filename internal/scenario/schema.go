package scenario

import (
	"maps"
	"strings"

	"github.com/relapse/relapse/internal/host"
)

// Schema is a JSON Schema. It lets an editor complete and check names, and leaves the rest to Parse.
type Schema struct {
	Dialect     string            `json:"$schema,omitempty"`
	Ref         string            `json:"$ref,omitempty"`
	Definitions map[string]Schema `json:"definitions,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        []string          `json:"type,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	Items       *Schema           `json:"items,omitempty"`
	Properties  map[string]Schema `json:"properties,omitempty"`
	Patterned   map[string]Schema `json:"patternProperties,omitempty"`
	Required    []string          `json:"required,omitempty"`
	If          *Schema           `json:"if,omitempty"`
	Then        *Schema           `json:"then,omitempty"`
	Additional  *bool             `json:"additionalProperties,omitempty"`
}

func typed(types ...string) Schema { return Schema{Type: types} }
func ref(name string) Schema       { return Schema{Ref: "#/definitions/" + name} }
func listOf(item Schema) Schema    { return Schema{Type: []string{"array", "null"}, Items: &item} }
func enum(values ...string) Schema { return Schema{Enum: values} }

var (
	durationSchema = Schema{Type: []string{"string"}, Pattern: `^([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+$`, Description: "A duration with its unit, such as 30s or 1m30s."}
	// A number or a boolean is taken as it was typed wherever text is wanted.
	textSchema = typed("string", "number", "boolean", "null")
)

// fieldSchemas has each field that is not plain text, by its name, which means the same in every kind that has it.
func fieldSchemas() map[string]Schema {
	schemas := map[string]Schema{
		"provider": enum(providerNames()...), "ipFamily": enum("ipv4", "dual"), "family": enum("ipv4", "ipv6"),
		"as": enum("control-plane", "worker"), "of": enum("control-plane", "worker"), "at": enum("pre-drain", "pre-terminate"),
		"fidelity": enum("real-cause", "stand-in", "aftermath"), "expect": enum("reproduced", "not-reproduced"),
		"apiVersion": enum(apiVersion), "kind": enum(KindScenario, KindRehearsal), "etcd": enum("stacked", "external"),
		"references": listOf(textSchema), "nodes": listOf(textSchema), "objects": listOf(typed("object")),
		"features": listOf(enum(host.Features()...)), "releaseLines": listOf(textSchema),
		"patch": typed("string", "object", "array"), "config": typed("object"), "versions": typed("object"),
		"effect": enum("NoSchedule", "PreferNoSchedule", "NoExecute"), "keys": enum("rsa", "ecdsa"),
	}
	for schema, names := range map[*Schema]string{
		&durationSchema:               "timeout for quiet delay shutdown patience takesAtLeast syncBelow upgradeManifests etcdAPICall fileCheckFrequency syncFrequency apiRequest crashBackOff resync etcdDial startupProbe podsReady unreadyFor startup",
		new(typed("boolean")):         "truncate newOnly wait fails unchanged never newSandbox exists ready leads renewed leaderElection selfHosted skipWorkers",
		new(typed("integer")):         "repeat retries behind port replicas times members count code exitCode controlPlanes workers spares cpus generate replaces",
		new(typed("string", "array")): "to upgradeTo files images values flags without",
	} {
		for _, name := range strings.Fields(names) {
			schemas[name] = *schema
		}
	}
	return schemas
}

// NewSchema describes a scenario file.
func NewSchema() Schema {
	known, reference := fieldSchemas(), NewReference()
	object := func(fields []string, own map[string]Schema, required ...string) Schema {
		schema := Schema{Type: []string{"object", "null"}, Properties: map[string]Schema{}, Required: required, Additional: new(false)}
		for _, field := range fields {
			if schema.Properties[field] = textSchema; known[field].Type != nil || known[field].Enum != nil {
				schema.Properties[field] = known[field]
			}
		}
		maps.Copy(schema.Properties, own)
		return schema
	}
	kinds := func(kinds []Kind) map[string]Schema {
		schemas := map[string]Schema{}
		for _, kind := range kinds {
			fields, required := kind.FieldNames()
			schema := object(fields, nil, required...)
			if strings.HasPrefix(kind.Name, "custom") {
				schema.Properties["with"] = typed("object", "null")
			}
			schema.Description = kind.Name + ": " + kind.Fields
			schemas[kind.Name] = schema
		}
		return schemas
	}
	steps := kinds(reference.Steps)
	steps["when"], steps["waitFor"] = ref("condition"), ref("condition")
	sections := map[string]Schema{
		"cluster": ref("cluster"), "needs": object(needsFields, nil), "timeouts": object(timerNames, nil), "signature": listOf(ref("check")),
		"fixes":   listOf(object(fixFields, map[string]Schema{"checks": listOf(ref("check")), "waive": object(Invariants(), nil)}, "summary", "checks")),
		"waive":   object(Invariants(), nil),
		"arrange": listOf(ref("step")), "fault": listOf(ref("step")), "trigger": listOf(ref("step")), "remedy": listOf(ref("step")),
		"verify": listOf(ref("step")),
	}

	root := object(append([]string{"apiVersion", "kind", "references", "filesIn"}, caseFields...), sections, "apiVersion", "kind", "name")
	root.If = &Schema{Properties: map[string]Schema{"kind": enum(KindScenario)}}
	root.Then = &Schema{Required: []string{"summary", "fidelity"}}
	root.Properties["secrets"] = Schema{Type: []string{"object", "null"}, Patterned: map[string]Schema{variableName.String(): object(secretFields, nil)}, Additional: new(false)}
	root.Properties["cases"] = listOf(object(caseFields, sections, "name"))
	signs := listOf(typed("string", "array"))
	root.Properties["diagnosis"] = object(diagnosisFields, map[string]Schema{"likely": signs, "possible": signs, "faint": signs, "otherCauses": typed("string", "array")}, "confirm", "remedy")
	cni := object(cniFields, nil)
	cni.Type = []string{"object", "string", "array"}
	root.Dialect, root.Definitions = "http://json-schema.org/draft-07/schema#", map[string]Schema{
		"step": object(stepFields(), steps), "condition": object(nil, kinds(reference.Conditions)), "check": object(nil, kinds(reference.Checks)),
		"cluster": object(clusterFields, map[string]Schema{
			"versions": object(components, map[string]Schema{"etcd": textSchema}),
			"files":    listOf(object(fileFields, map[string]Schema{"nodes": typed("string", "array")}, "to")),
			"cni":      cni,
			"patches":  listOf(object([]string{"target", "type", "patch"}, nil, "target", "patch")),
			"disks":    listOf(object([]string{"node", "path", "size"}, nil, "node", "path")),
		}),
	}
	return root
}
