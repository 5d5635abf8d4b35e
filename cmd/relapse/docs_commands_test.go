package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/search"
	"github.com/relapse/relapse/scenarios"
)

// commandChecker says what is wrong with a command that a reader is shown. It runs none.
type commandChecker struct {
	catalogue []*scenario.Scenario
	makefile  string
	// readers is the text of all that reads a variable which is given to make.
	readers string
}

// newCommandChecker moves to the top of the checkout, where the docs' paths start.
func newCommandChecker(t *testing.T) (c commandChecker) {
	t.Chdir("../..")
	read := func(pattern string) (text string) {
		names, _ := filepath.Glob(pattern)
		for _, name := range names {
			data, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			text += string(data)
		}
		return text
	}
	catalogue, err := scenario.Catalogue(scenarios.Files)
	if err != nil {
		t.Fatal(err)
	}
	return commandChecker{catalogue, read("Makefile"), read("Makefile") + read("framework/*.go") + read("e2e/*.go")}
}

var (
	comment = regexp.MustCompile(`(?:^|\s)#.*`)
	// invocation is either program where a command begins, with its arguments. A bar with no space is that of a synopsis.
	invocation = regexp.MustCompile(`(?:^|[|;&(] *|bisect run |-c ')\s*(?:(?:sudo|time|/usr/bin/time -f \S+|\w+=(?:'[^']*'|\S*)) +)*` +
		`(?:go run \./cmd/|\./|bin/)?(relapse|make)((?: +(?:"[^"]*"|'[^']*'|[^\s;&()<>'"|](?:[^\s;&()<>'"]|"[^"]*"|'[^']*')*))+)`)
	anyInvocation = regexp.MustCompile(`\b(?:relapse|make) [a-z]`)
	word          = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
	// placeholder stands for something of the reader's, as DIR and $NAME do.
	placeholder = regexp.MustCompile(`\b[A-Z][A-Z_]*\b|\$|…|\.\.\.`)
	nameAndCase = regexp.MustCompile(`^([a-z0-9-]+)@[a-z0-9-]+$`)
)

// checkAll takes lines that are to be typed as they are, and mentions, which may leave arguments out.
func (c commandChecker) checkAll(typed, mentioned []string) (checked int, mistakes error) {
	for i, line := range slices.Concat(typed, mentioned) {
		var err error
		if match := nameAndCase.FindStringSubmatch(line); match != nil && slices.ContainsFunc(c.catalogue, func(s *scenario.Scenario) bool { return s.Name == match[1] }) {
			_, err = c.selects(line)
		}
		code := comment.ReplaceAllString(line, "")
		matches := invocation.FindAllStringSubmatch(code, -1)
		if i < len(typed) && matches == nil && anyInvocation.MatchString(code) {
			err = errors.New("this test cannot read the command, so extend its pattern")
		}
		for _, match := range matches {
			args := scenario.Each(word.FindAllString(match[2], -1), strings.NewReplacer(`"`, "", "'", "", "[", "", "]", "").Replace)
			if checked++; match[1] == "make" {
				err = errors.Join(err, c.checkMake(args))
			} else {
				err = errors.Join(err, c.checkRelapse(args, i < len(typed)))
			}
		}
		if err != nil {
			mistakes = errors.Join(mistakes, fmt.Errorf("%s: %w", strings.TrimSpace(line), err))
		}
	}
	return checked, mistakes
}

func (c commandChecker) checkMake(args []string) (err error) {
	// With no target it is another project's.
	if !slices.ContainsFunc(args, func(arg string) bool { return !strings.Contains(arg, "=") }) {
		return nil
	}
	for _, arg := range args {
		switch name, value, isVariable := strings.Cut(arg, "="); {
		case !isVariable && !placeholder.MatchString(arg) && !strings.Contains(c.makefile, "\n"+arg+":"):
			err = errors.Join(err, fmt.Errorf("the Makefile has no target %s", arg))
		case isVariable && !regexp.MustCompile(`\b`+regexp.QuoteMeta(name)+`\b`).MatchString(c.readers):
			err = errors.Join(err, fmt.Errorf("nothing reads %s", name))
		case name == "SCENARIO" || name == "OPTIONAL":
			_, wrong := c.selects(value)
			err = errors.Join(err, wrong)
		}
	}
	return err
}

func (c commandChecker) checkRelapse(args []string, whole bool) error {
	if placeholder.MatchString(args[0]) {
		return nil
	}
	root := rootCommand(streams{})
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	cmd, args, err := root.Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if cmd.InitDefaultVersionFlag(); cmd.DisableFlagParsing {
		return cmd.Flags().Parse(args[:ownArgs(args)])
	}
	for i, arg := range args {
		flag := cmd.Flags().Lookup(strings.TrimPrefix(arg, "--"))
		if flag == nil || flag.NoOptDefVal != "" || !strings.HasPrefix(arg, "--") {
			continue
		}
		// Any value would do in these places, and the default is one of the right type.
		if i+1 == len(args) && !whole {
			args = append(args, flag.DefValue)
		} else if i+1 < len(args) && placeholder.MatchString(args[i+1]) && !strings.HasPrefix(flag.Value.Type(), "string") {
			args[i+1] = flag.DefValue
		}
	}
	if err := cmd.ParseFlags(args); err != nil {
		return err
	}
	if help, _ := cmd.Flags().GetBool("help"); whole && !help {
		err = errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
	}
	return errors.Join(err, c.checkArguments(cmd))
}

func (c commandChecker) checkArguments(cmd *cobra.Command) (err error) {
	args := cmd.Flags().Args()
	for i, arg := range args {
		takesScenario := strings.Contains(cmd.Use, "@CASE") || cmd.ValidArgsFunction != nil && cmd.Parent() == cmd.Root() && cmd.Name() != "help"
		if !inCheckout(arg) && (!takesScenario || cmd.Name() == "bisect" && i > 0) {
			continue
		}
		plans, wrong := c.selects(arg)
		if err = errors.Join(err, wrong); len(plans) == 1 && !slices.ContainsFunc(args, placeholder.MatchString) {
			err = errors.Join(err, checkSearch(cmd, plans[0]))
		}
	}
	return err
}

func inCheckout(name string) bool {
	return strings.HasPrefix(name, "examples/") || strings.HasPrefix(name, "scenarios/")
}

// selects has no plan for a file of the reader's.
func (c commandChecker) selects(list string) (plans []scenario.Plan, err error) {
	for selector := range strings.SplitSeq(list, ",") {
		if placeholder.MatchString(selector) || !inCheckout(selector) && strings.ContainsAny(selector, "./") {
			continue
		}
		selectors, _ := filepath.Glob(selector)
		if !strings.Contains(selector, "*") {
			selectors = []string{selector}
		}
		found, wrong := scenario.Select(c.catalogue, selectors)
		plans, err = append(plans, found...), errors.Join(err, wrong)
	}
	return plans, err
}

var ownRelease = regexp.MustCompile(`^[\w-]+=v\d`)

// checkSearch tries the releases that a bisection or a comparison names on its plan.
func checkSearch(cmd *cobra.Command, plan scenario.Plan) (err error) {
	if versions := cmd.Flags().Args()[1:]; cmd.Name() == "bisect" && len(versions) > 0 {
		_, err = search.Releases(plan, cmd.Flag("vary").Value.String(), strings.Split(strings.Join(versions, ","), ","))
	}
	for _, side := range []string{"baseline", "candidate"} {
		if settings, lacks := cmd.Flags().GetStringArray(side); lacks == nil {
			_, wrong := plan.WithReleases(slices.DeleteFunc(settings, func(setting string) bool { return !ownRelease.MatchString(setting) })...)
			err = errors.Join(err, wrong)
		}
	}
	return err
}
