package capd

import (
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

type fakeAPI struct{}

func (fakeAPI) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"gitVersion": "v1.33.4"}`))}, nil
}

func TestAProxyUsesTheTransportAndLeavesNoFile(t *testing.T) {
	RegisterTestingT(t)
	proxy, err := newProxy("control", &rest.Config{Transport: fakeAPI{}})
	Expect(err).NotTo(HaveOccurred())
	Expect(proxy.GetClientSet().ServerVersion()).To(HaveField("GitVersion", "v1.33.4"))
	proxy.Dispose(t.Context())
	Expect(proxy.GetKubeconfigPath()).NotTo(BeAnExistingFile())
}
