package disk

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestRulesCoverWholeComponentsAndAddUp(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	components := rapid.SliceOfN(rapid.SampledFrom([]string{"wal", "wal.tmp", "w"}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		file := components.Draw(t, "file")
		want := Rule{Path: "/" + strings.Join(file, "/")}
		var rules []Rule
		for range rapid.IntRange(0, 5).Draw(t, "rules") {
			dir := components.Draw(t, "dir")
			rule := Rule{"/" + strings.Join(dir, "/"), time.Duration(rapid.IntRange(0, 9).Draw(t, "delay")), rapid.Bool().Draw(t, "stall"), rapid.Bool().Draw(t, "fail")}
			rules = append(rules, rule)
			if len(dir) <= len(file) && slices.Equal(dir, file[:len(dir)]) {
				want = Rule{want.Path, max(want.Delay, rule.Delay), want.Stall || rule.Stall, want.Fail || rule.Fail}
			}
		}
		if got := combine(rules, want.Path); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestRulesThatCannotApplyAreRefused(t *testing.T) {
	for rule, ok := range map[Rule]bool{
		{Path: "/"}:                       true,
		{Path: "/data/etcd"}:              true,
		{Path: "/data/etcd/wal"}:          true,
		{Path: "/data/etcd2"}:             false,
		{Path: "wal"}:                     false,
		{Path: "/data/etcd", Delay: -1e9}: false,
	} {
		if err := rule.check("/data/etcd"); (err == nil) != ok {
			t.Errorf("%+v: got %v", rule, err)
		}
	}
}
