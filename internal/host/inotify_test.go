package host

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheUsualInotifyLimitHoldsThreeNodes(t *testing.T) {
	g := NewWithT(t)
	g.Expect(enoughInotify(128, 3)).To(Succeed())
	g.Expect(enoughInotify(128, 4)).To(MatchError(HaveSuffix("sudo sysctl fs.inotify.max_user_instances=512")))
	g.Expect(enoughInotify(512, 31)).To(MatchError(HaveSuffix("max_user_instances=1024")))
}
