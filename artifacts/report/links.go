package report

import (
	"fmt"
	"math"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/verdict"
)

// link leads to evidence within the page. Where there is none to see, it has no Href, and Lacks says why.
type link struct {
	verdict.Place
	Href, Lacks string
}

// Link leads to a line, a file or a directory.
func (p page) Link(to verdict.Place) link {
	if path.Base(to.File) == evidence.TimelineFile && to.Line == 0 {
		return link{Place: to, Href: "#timeline"}
	}
	i, exact := p.find(to.File)
	switch {
	case exact && p.Data.Files[i].size == 0:
		return link{Place: to, Lacks: "empty"}
	case exact && len(p.Data.Files[i].Lines) == 0, !exact && !p.hasBelow(to.File):
		return link{Place: to, Lacks: "not on this page"}
	}
	address := "#file=" + inAddress(to.File)
	if to.Line > 0 {
		address += fmt.Sprintf("&line=%d", to.Line)
	}
	return link{Place: to, Href: address}
}

// label says whose file it is, since most logs have a name such as 0.log.
func label(file string) string {
	switch parts := strings.Split(file, "/"); {
	case len(parts) < 4 || parts[1] != "nodes":
		return path.Base(file)
	case len(parts) == 7 && parts[3] == "pods":
		return parts[2] + " " + path.Join(parts[5:]...)
	default:
		return parts[2] + " " + path.Base(file)
	}
}

func inAddress(file string) string { return strings.ReplaceAll(url.QueryEscape(file), "%2F", "/") }

func (p page) find(name string) (int, bool) {
	return slices.BinarySearchFunc(p.Data.Files, name, func(f *logFile, name string) int { return strings.Compare(f.Name, name) })
}

func (p page) hasBelow(dir string) bool {
	for i, _ := p.find(dir + "/"); i < len(p.Data.Files) && strings.HasPrefix(p.Data.Files[i].Name, dir+"/"); i++ {
		if len(p.Data.Files[i].Lines) > 0 {
			return true
		}
	}
	return false
}

// moment leads to a node's logs around a time since the trigger began. It is empty if the page has none of that arm.
func (p page) moment(arm, node string, at float64) string {
	const before, after = 10, 20
	for _, dir := range []string{path.Join(arm, "nodes", node), arm} {
		if p.hasBelow(dir) && (node != "" || dir == arm) {
			return fmt.Sprintf("#file=%s&from=%g&to=%g&at=%.2f", inAddress(dir), math.Round(at-before), math.Round(at+after), at)
		}
	}
	return ""
}

// shownCheck is a check under the name that a reader needs, with its links.
type shownCheck struct {
	verdict.Check
	Link link
	Near []nearLine
	// Error is that of the step which it is about.
	Error string
}

type nearLine struct {
	Link link
	Text string
}

// Shown prepares checks for the page.
func (p page) Shown(checks []verdict.Check) (shown []shownCheck) {
	for _, check := range checks {
		c := shownCheck{Check: check, Link: p.Link(check.Place()), Error: p.errorBehind(check)}
		c.Name = p.Title(check)
		for _, nearest := range check.Nearest {
			place, text := check.Near(nearest)
			c.Near = append(c.Near, nearLine{p.Link(place), text})
		}
		shown = append(shown, c)
	}
	return shown
}
