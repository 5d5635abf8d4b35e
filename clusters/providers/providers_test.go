package providers

import (
	"testing"

	"github.com/relapse/relapse/clusters"
)

func TestEveryProviderThatAScenarioCanNameIsRegistered(t *testing.T) {
	for _, listed := range clusters.Providers() {
		if _, err := New(listed.Name, &Host{}); err != nil {
			t.Error(err)
		}
	}
	if _, err := New("other", &Host{}); err == nil {
		t.Error("an unknown name has a provider")
	}
}
