package providers_test

import (
	"testing"

	"github.com/relapse/relapse/clusters"
	_ "github.com/relapse/relapse/clusters/capd"
	"github.com/relapse/relapse/clusters/providers"
)

func TestEveryProviderThatAScenarioCanNameIsRegistered(t *testing.T) {
	for _, listed := range clusters.Providers() {
		if _, err := providers.New(listed.Name, &providers.Host{}); err != nil {
			t.Error(err)
		}
	}
	if _, err := providers.New("other", &providers.Host{}); err == nil {
		t.Error("an unknown name has a provider")
	}
}
