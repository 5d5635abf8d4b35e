package verdict

import (
	"fmt"

	"github.com/relapse/relapse/internal/evidence"
)

// BinaryKind is the kind of the checks that say whether a user's build ran.
const BinaryKind = "binary"

func binaryChecks(s saved) (checks []Check) {
	for _, binary := range s.record.Binaries {
		check := Check{
			Kind: BinaryKind, Name: fmt.Sprintf("own %s in place of %s's", binary.Name, binary.Replaces), Status: Passed,
			Detail: binary.Digest + " " + binary.Seen, Evidence: s.pointInto(evidence.RecordFile, `"binaries"`),
		}
		if binary.Seen == "" {
			check.Status, check.Detail = NotChecked, "no node was seen to run "+binary.Digest
		}
		checks = append(checks, check)
	}
	return checks
}
