package providers

import (
	"testing"

	"github.com/relapse/relapse/internal/host"
)

func TestWhichMachinesAreLargeEnough(t *testing.T) {
	for _, test := range []struct {
		cpus, nodes int
		memoryMiB   uint64
		fits        bool
	}{{1, 1, 4000, true}, {1, 3, 8000, false}, {2, 3, 4000, true}, {8, 1, 2000, false}} {
		if err := checkSize(host.Facts{CPUs: test.cpus, MemoryMiB: test.memoryMiB}, test.nodes); (err == nil) != test.fits {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
