package verdict

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/relapse/relapse/internal/evidence"
)

// The budget of each key is counted, not timed, so that any host gives the same answer. It bounds memory too: keys
// are checked in turn, and a step adds to Porcupine's cache at most a bit per operation and some 130 bytes.
const (
	maxKeyOperations = 1024
	maxKeySteps      = 100_000
)

func linearizable(s saved) (string, error) {
	var reads, writes int
	for _, e := range s.history {
		switch op := e.Operation; {
		case op.Outcome != evidence.Acknowledged:
		case op.Write:
			writes++
		default:
			reads++
		}
	}
	var idle error
	if reads == 0 || writes == 0 {
		idle = fmt.Errorf("%w: %d reads and %d writes were acknowledged", ErrUnseen, reads, writes)
	}
	_, err := linearize(s.history)
	return fmt.Sprintf("one order explains all %d reads and %d writes that were acknowledged", reads, writes), gravest(err, s.historyGap, idle)
}

// linearize checks a history key by key, and counts the model's steps.
func linearize(history []entry) (steps int, err error) {
	byKey := map[string][]*entry{}
	for i, e := range history {
		byKey[e.Operation.Key] = append(byKey[e.Operation.Key], &history[i])
	}
	var findings []error
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		accesses, err := registerHistory(byKey[key])
		if err == nil {
			var taken int
			taken, err = search(accesses)
			steps += taken
		}
		findings = append(findings, err)
	}
	return steps, gravest(findings...)
}

// access is an operation on a register that bears on whether its history is linearizable.
type access struct {
	*entry
	// value numbers the write that it makes or sees. Zero is the register's first content.
	value int
	// explained is true once some order has got through it.
	explained bool
}

// registerHistory drops what has had no effect that anyone saw.
func registerHistory(entries []*entry) ([]access, error) {
	values, seen := map[string]int{"": 0}, map[string]bool{}
	for i, e := range entries {
		if op := e.Operation; op.Write && op.Outcome != evidence.Refused {
			values[op.Value] = i + 1
		} else if !op.Write && op.Outcome == evidence.Acknowledged {
			seen[op.Value] = true
		}
	}
	var accesses []access
	for _, e := range entries {
		op := e.Operation
		tookEffect := op.Write && op.Outcome != evidence.Refused && seen[op.Value]
		if op.Outcome != evidence.Acknowledged && !tookEffect {
			continue
		}
		value, written := values[op.Value]
		if !written {
			return nil, errorAt(*e, "a read of %s gave %q, whose write was refused or never made", op.Key, op.Value)
		}
		accesses = append(accesses, access{entry: e, value: value})
	}
	return accesses, nil
}

func search(accesses []access) (steps int, err error) {
	if len(accesses) > maxKeyOperations {
		first := accesses[0]
		return 0, errorAt(*first.entry, "%w: %s has %d operations, and the limit is %d", errUndecided, first.Operation.Key, len(accesses), maxKeyOperations)
	}
	history := make([]porcupine.Operation, len(accesses))
	for i, a := range accesses {
		history[i] = porcupine.Operation{Input: &accesses[i], Call: a.Operation.Call, Return: a.Operation.Return}
		if a.Operation.Outcome != evidence.Acknowledged {
			history[i].Return = math.MaxInt64
		}
	}
	register := porcupine.Model{
		Init: func() any { return 0 },
		Hash: func(state any) uint64 { return uint64(state.(int)) },
		Step: func(state, input, _ any) (bool, any) {
			a := input.(*access)
			// Only a clock can stop Porcupine from outside. With every step refused, it backs out at once.
			if steps++; steps > maxKeySteps || !a.Operation.Write && state != a.value {
				return false, state
			}
			a.explained = true
			return true, a.value
		},
	}
	if porcupine.CheckOperations(register, history) {
		return steps, nil
	}
	first := accesses[0]
	if steps > maxKeySteps {
		return steps, errorAt(*first.entry, "%w: %d steps found no order for the %d operations on %s", errUndecided, maxKeySteps, len(accesses), first.Operation.Key)
	}
	if i := slices.IndexFunc(accesses, func(a access) bool { return !a.Operation.Write && !a.explained }); i >= 0 {
		read := accesses[i]
		return steps, errorAt(*read.entry, "no order of the operations on %s lets client %d read %q", read.Operation.Key, read.Operation.Client, read.Operation.Value)
	}
	return steps, errorAt(*first.entry, "no order explains all %d operations on %s", len(accesses), first.Operation.Key)
}
