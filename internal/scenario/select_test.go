package scenario

import (
	"strings"
	"testing"
)

func ids(plans []Plan) string {
	var ids []string
	for _, plan := range plans {
		ids = append(ids, plan.ID())
	}
	return strings.Join(ids, " ")
}

func TestSelect(t *testing.T) {
	catalogue, mine := builtIns(t), sample(t, "cases", "name: backup", "name: mine")
	enter(t, files(
		"dir/scenario.yaml", mine, "a, b.yaml", mine, "me@home", mine, "backup/scenario.yaml", mine,
		"edited.yaml", sample(t, "cases", "25s", "26s"),
	))
	const valid = "(valid: backup, manifest-backup)"
	for selectors, want := range map[string]string{
		"backup":                       "backup@old",
		"backup@fixed":                 "backup@fixed",
		"manifest-backup@default":      "manifest-backup",
		"all":                          "backup@old manifest-backup",
		"all@all":                      "backup@old backup@fixed manifest-backup",
		" manifest-backup , backup,":   "manifest-backup backup@old",
		"backup@fixed|backup@all|all":  "backup@fixed backup@old manifest-backup",
		"dir,./dir/scenario.yaml":      "mine@old",
		"dir@fixed,backup":             "mine@fixed backup@old",
		"./backup":                     "mine@old",
		"backup,a, b.yaml@all,backup":  "backup@old mine@old mine@fixed",
		"me@home|me@home@fixed":        "mine@old mine@fixed",
		"backup@old,edited.yaml@fixed": "backup@old backup@fixed",

		"":                   "no scenario selected; give a path, all, or a name " + valid,
		" , ":                "no scenario selected; give a path, all, or a name " + valid,
		"bakup":              `unknown scenario "bakup"; did you mean "backup"? ` + valid,
		"backup@fix":         `backup: unknown case "fix"; did you mean "fixed"? (valid: old, fixed, all)`,
		"backup@":            `backup: unknown case "" (valid: old, fixed, all)`,
		"all@old":            `manifest-backup: unknown case "old" (valid: default, all)`,
		"gone@x/s.yaml":      "gone@x/s.yaml: no such file or directory",
		"backup,edited.yaml": "backup and edited.yaml are different files that both give backup@old, and would share a result directory; rename one scenario",
	} {
		t.Run(selectors, func(t *testing.T) {
			if plans, err := Select(catalogue, strings.Split(selectors, "|")); err != nil {
				refused(t, err, want)
			} else {
				equal(t, ids(plans), want)
			}
		})
	}
}

func TestFind(t *testing.T) {
	catalogue := builtIns(t)
	s, plans, err := Find(catalogue, "backup@fixed")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, []string{s.Readme, ids(plans)}, []string{"Another.", "backup@fixed"})
	_, _, err = Find(catalogue, "all")
	refused(t, err, "one scenario is needed here, not all (valid: backup, manifest-backup)")
}
