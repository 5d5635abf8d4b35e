// Package report turns saved runs into pages that work offline. It reads evidence, and knows no cluster.
package report

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/verdict"
)

// The pages' names.
const (
	PageFile  = "report.html"
	IndexFile = "index.html"
)

var (
	//go:embed page/*.html
	templateFiles embed.FS
	//go:embed page/style.css
	style string
	//go:embed page/state.js
	stateScript string
	//go:embed page/chart.js
	chartScript string
	//go:embed page/logs.js
	logsScript string

	script = stateScript + chartScript + logsScript
)

// maxText bounds each text of the result that a page shows.
const maxText = 2000

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"style":  func() template.CSS { return template.CSS(style) },
	"script": func() template.JS { return template.JS(script) },
	// The policy lets no other script run, and lets the page load nothing.
	"scriptHash": func() string {
		sum := sha256.Sum256([]byte(script))
		return base64.StdEncoding.EncodeToString(sum[:])
	},
	"cut":      func(text string) string { return cut(text, maxText) },
	"duration": func(seconds float64) string { return (time.Duration(seconds) * time.Second).String() },
	"utc":      func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
	"base":     filepath.Base,
	"join":     strings.Join,
	"nearest":  nearestOf,
	"tone":     tone,
}).ParseFS(templateFiles, "page/*.html"))

// page is what report.html is made from.
type page struct {
	*runs.Run
	// Lead is the arm that explains the outcome.
	Lead artifacts.Arm
	// LeftOut says what the evidence has and the page has not.
	LeftOut []string
	Data    data
}

// Titled returns checks under the names that a reader needs.
func (p page) Titled(checks []verdict.Check) []verdict.Check {
	checks = slices.Clone(checks)
	for i, check := range checks {
		checks[i].Name = p.Title(check)
	}
	return checks
}

// data is what the scripts draw. Each time in it is in seconds since Start.
type data struct {
	Start  int64      `json:"start"`
	Panels []*panel   `json:"panels"`
	Files  []*logFile `json:"files"`
	Pins   []pin      `json:"pins"`
}

// pin marks the moment of a matched part of the signature.
type pin struct {
	Arm  string `json:"arm"`
	Text string `json:"text"`
	File string `json:"file"`
	Line int    `json:"line"`
}

// Write puts report.html into a run's directory, and returns its path.
func Write(ctx context.Context, run *runs.Run) (string, error) {
	p := page{Run: run, Lead: run.Result.Lead(), Data: data{Start: run.Saved.Start.UnixMilli()}}
	clock := clock(time.UnixMilli(p.Data.Start))
	var notes []string
	p.Data.Panels, p.LeftOut = chart(ctx, run, clock)
	p.Data.Files, notes = excerpts(ctx, run, clock, p.Data.Panels)
	p.LeftOut = append(p.LeftOut, notes...)
	for _, arm := range run.Result.Arms {
		for _, check := range arm.Checks {
			if at := check.Place(); check.Status == verdict.Matched && arm.Name == evidence.Fault || check.Status == verdict.Failed {
				p.Data.Pins = append(p.Data.Pins, pin{arm.Name, cut(check.Name, maxLabel), at.File, at.Line})
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	return render(filepath.Join(run.Saved.Dir, PageFile), "report.html", p)
}

// render needs no redaction, as all that a page holds has been through it.
func render[T any](path, name string, content T) (string, error) {
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, name, content); err != nil {
		return "", err
	}
	return path, artifacts.ReplaceWith(path, isPage(path), text.Bytes())
}

// CanWrite asks beforehand whether a page would be refused, as a file of the user's has its path.
func CanWrite(path string) error { return artifacts.CanReplace(path, isPage(path)) }

// The pages of every release have pageStart, and then pageTitle.
const pageStart = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-`

const pageTitle = " · relapse</title>\n<style>"

func isPage(path string) func(io.Reader) bool {
	return func(old io.Reader) bool {
		data, err := io.ReadAll(io.LimitReader(old, 16<<10))
		head := string(data)
		begins := strings.HasPrefix(head, pageStart)
		// A result's page may have been cut short before its title. An empty index.html is as likely to be the user's.
		cutShort := filepath.Base(path) == PageFile && (strings.HasPrefix(pageStart, head) || begins && !strings.Contains(head, "<style>"))
		return err == nil && (begins && strings.Contains(head, pageTitle) || cutShort)
	}
}

type nearLine struct {
	verdict.Place
	Text string
}

func nearestOf(check verdict.Check) (lines []nearLine) {
	for _, nearest := range check.Nearest {
		place, text := check.Near(nearest)
		lines = append(lines, nearLine{place, text})
	}
	return lines
}

// tone is the class that colours a verdict.
func tone(arm artifacts.Arm) string {
	switch {
	case arm.Verdict == verdict.Skipped:
		return "none"
	case arm.AsExpected:
		return "ok"
	case arm.Verdict == verdict.Environment:
		return "warn"
	}
	return "bad"
}

// clock is the moment from which a page counts.
type clock time.Time

func (c clock) at(t time.Time) float64 { return math.Round(t.Sub(time.Time(c)).Seconds()*1000) / 1000 }

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s… [%d more bytes]", strings.ToValidUTF8(text[:limit], ""), len(text)-limit)
}

// budget is the bytes that a part of the page may still take.
type budget int

func (b *budget) spend(cost int) bool {
	if cost > int(*b) {
		return false
	}
	*b -= budget(cost)
	return true
}

// costOf is no less than the size of a text in the page's JSON, with the numbers that go with it.
func costOf[T string | []byte](text T) int {
	cost := 32 + len(text)
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			cost++
		case c < ' ' || c > '~' || c == '<' || c == '>' || c == '&':
			cost += 5
		}
	}
	return cost
}
