package verdict

import (
	"fmt"
	"maps"
	"slices"

	"github.com/relapse/relapse/internal/evidence"
)

func noLostWrites(s saved) (string, error) {
	if s.after.API.Error != "" && s.after.API.Value.Writes == nil {
		return "", fmt.Errorf("%w: %s", ErrUnseen, s.after.API.Error)
	}
	stored, total := s.after.API.Value.Writes, len(s.record.Writes)
	var lost []error
	for _, key := range slices.Sorted(maps.Keys(s.record.Writes)) {
		if stored[key] != s.record.Writes[key] {
			lost = append(lost, fmt.Errorf("%s was acknowledged as %q and reads %q", key, s.record.Writes[key], stored[key]))
		}
	}
	for _, e := range s.history {
		op := e.Operation
		if !op.Write || op.Outcome != evidence.Acknowledged || !e.Time.Before(s.after.Time) {
			continue
		}
		total++
		if _, kept := stored[op.Value]; !kept {
			lost = append(lost, errorAt(e, "%q was written to %s and is gone", op.Value, op.Key))
		}
	}
	switch {
	case len(lost) > 0:
		return "", fmt.Errorf("lost %d of %d acknowledged writes; the first: %w", len(lost), total, lost[0])
	case total == 0:
		return "", fmt.Errorf("%w: no write was acknowledged", ErrUnseen)
	}
	return fmt.Sprintf("all %d acknowledged writes read back", total), s.historyGap
}
