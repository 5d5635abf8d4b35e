package host

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const maxSlowdown = 100

// Slowdown is the factor by which this host needs longer deadlines: $RELAPSE_SLOWDOWN, or else what it measures.
func Slowdown() (int, error) {
	text := os.Getenv("RELAPSE_SLOWDOWN")
	if text == "" {
		return measured(), nil
	}
	factor, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || factor < 1 || factor > maxSlowdown {
		return 1, fmt.Errorf("RELAPSE_SLOWDOWN is %q: want a whole number from 1 to %d", text, maxSlowdown)
	}
	return factor, nil
}

// What the two jobs take at best on the kind of host that the deadlines were set on.
const (
	referenceSort  = 900 * time.Microsecond
	referenceStart = 900 * time.Microsecond
)

// An emulated processor is slow to compute, and a kernel that runs as a process is slow to start programs.
var measured = sync.OnceValue(func() int {
	numbers := rand.New(rand.NewPCG(1, 1)).Perm(10_000)
	sorting := quickest(func() { slices.Sort(slices.Clone(numbers)) })
	starting := quickest(func() { _ = exec.Command("/bin/true").Run() }) // Where that is missing, the sorting decides.
	return slowdownOf(float64(sorting)/float64(referenceSort), float64(starting)/float64(referenceStart))
})

// quickest leaves out what other programs cost a job, which is for the check on starvation to find.
func quickest(job func()) time.Duration {
	best := time.Duration(math.MaxInt64)
	for range 20 {
		start := time.Now()
		job()
		best = min(best, time.Since(start))
	}
	return best
}

// slowdownOf is 1 for a host that the deadlines' own margins cover.
func slowdownOf(ratios ...float64) int {
	if worst := slices.Max(ratios); worst >= 3 {
		return int(min(math.Round(worst), maxSlowdown))
	}
	return 1
}
