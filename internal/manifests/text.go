package manifests

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Text describes a report from Scan, and the advice on it, for a terminal.
// Control characters from names and contents are escaped.
func Text(r Report, advice []Advice) string {
	var lines []string
	for _, a := range advice {
		lines = append(lines, fmt.Sprintf("%s/%s is defined by %d files:", a.Namespace, a.Name, len(a.Shadowed)+1))
		lines = append(lines, definitionLines(a.Pod)...)
		lines = append(lines, adviceLines(a)...)
		lines = append(lines, "")
	}
	for _, problem := range r.Problems() {
		lines = append(lines, problemLines(problem)...)
	}
	if _, local := r.component(etcd); !local && r.isControlPlane() && len(r.Problems()) == 0 {
		lines = append(lines, "No file defines etcd. That is right only if the cluster's etcd is external.", "")
	}
	if len(r.Ignored) > 0 {
		lines = append(lines, "The kubelet ignores:")
		for _, ignored := range r.Ignored {
			lines = append(lines, fmt.Sprintf("  %s: %s", printable(ignored.File), printable(ignored.Reason)))
		}
		lines = append(lines, "")
	}
	return strings.Join(append(lines, summary(r)), "\n") + "\n"
}

func definitionLines(pod Pod) []string {
	width, imagesDiffer := 0, false
	for _, d := range pod.definitions() {
		width = max(width, utf8.RuneCountInString(printable(d.File)))
		imagesDiffer = imagesDiffer || !slices.Equal(d.Images, pod.Winner.Images)
	}
	var lines []string
	role := "wins"
	for _, d := range pod.definitions() {
		file := printable(d.File)
		if imagesDiffer {
			file = fmt.Sprintf("%-*s  %s", width, file, printable(strings.Join(d.Images, ", ")))
		}
		lines = append(lines, fmt.Sprintf("  %-8s  %s", role, file))
		role = "shadowed"
	}
	return lines
}

func adviceLines(a Advice) []string {
	var lines []string
	keep := printable(a.Keep)
	if a.BlocksUpgrade {
		lines = append(lines, fmt.Sprintf("  kubeadm upgrade will hang: it rewrites %s, but the kubelet runs %s.", keep, printable(a.Winner.File)))
	}
	if a.Command == "" {
		return append(lines, fmt.Sprintf("  %s is a link to another of these files. Replace it with a regular copy, then check again.", keep))
	}
	return append(lines, fmt.Sprintf("  To keep only %s (the pod may restart):", keep), "    "+a.Command)
}

func problemLines(p Problem) []string {
	mend := "Mend or restore it, or have kubeadm init phase write it again."
	if p.Runs != "" {
		mend = fmt.Sprintf("The kubelet runs %s instead. If that is what should run, move it to %s.", printable(p.Runs), p.File)
	}
	return []string{p.File + " " + printable(p.Reason), "  kubeadm cannot upgrade this node without that file.", "  " + mend, ""}
}

func summary(r Report) string {
	dir := printable(r.Dir)
	pods := fmt.Sprintf("%d static pods", len(r.Pods))
	if len(r.Pods) == 1 {
		pods = "1 static pod"
	}
	var found []string
	if conflicts := len(r.Conflicts()); conflicts > 0 {
		found = append(found, fmt.Sprintf("%d defined more than once", conflicts))
	}
	if problems := len(r.Problems()); problems > 0 {
		found = append(found, fmt.Sprintf("%d of kubeadm's files missing or broken", problems))
	}
	switch {
	case len(found) > 0:
		return fmt.Sprintf("FAIL: %s in %s, %s.", pods, dir, strings.Join(found, ", "))
	case len(r.Pods) == 0:
		return fmt.Sprintf("OK: no static pods in %s. On a control-plane node, check that this is the kubelet's staticPodPath.", dir)
	default:
		return fmt.Sprintf("OK: %s in %s, none defined more than once.", pods, dir)
	}
}

// maxKept is more than a valid reference to an image has.
const maxKept = 1000

// clip bounds text that comes out of a file, so that a report does not keep the file in memory.
func clip(s string) string {
	if len(s) <= maxKept {
		return s
	}
	return s[:maxKept] + "..."
}

// printable quotes s if it is empty, or if a terminal would act on or hide part of it.
func printable(s string) string {
	if s != "" && utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return s
	}
	return strconv.Quote(s)
}
