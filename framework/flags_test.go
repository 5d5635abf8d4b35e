package framework

import (
	"flag"
	"strings"
	"testing"
)

// A program that defines one of these flags itself would panic as it starts.
func TestImportingDefinesNoFlag(t *testing.T) {
	flag.VisitAll(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			t.Errorf("-%s is defined", f.Name)
		}
	})
}
