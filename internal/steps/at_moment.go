package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/internal/agent/hold"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

// orders are the faults that the holder of kubeadm carries out.
var orders = map[hold.Order]struct {
	name, does, doc string
	// fits picks the moments that it can be given at, and want says which those are.
	fits func(evidence.Moment) bool
	want string
}{
	hold.Kill: {"killKubeadm", "kill kubeadm", "Sends kubeadm SIGKILL, so that it never does what it is held at.",
		func(m evidence.Moment) bool { return m.Name != evidence.Exit }, "any but `exit`"},
	hold.FailWrite: {"failWrite", "let the write fail for lack of space", "Gives kubeadm `ENOSPC`, for this file alone. As on a full disk, a file that is written is made or emptied first.",
		evidence.Moment.NeedsSpace, "a `write` or a `move`"},
	hold.FailRequest: {"failRequest", "let the request fail", "Closes kubeadm's connection, and the server never gets the request. KCP gets status 500 instead.",
		evidence.Moment.IsRequest, "a request"},
	hold.LoseReply: {"loseReply", "let the request succeed, and lose its reply", "Closes kubeadm's connection once the server has accepted the request. Refusals before that reach kubeadm.",
		evidence.Moment.IsRequest, "a request"},
}

func init() {
	for order, o := range orders {
		registerFault(kind{Name: o.name, Deadline: 3 * time.Minute, Doc: o.doc + " Its `when` is a `moment`: " + o.want + "."}, func(a fields) AtMoment {
			at, is := a.Step().When.(scenario.MomentCondition)
			if !is || at.Name != "" && !o.fits(at.Moment) {
				a.Failf("%s needs a when with a moment: %s", o.name, o.want)
			}
			if order != hold.FailRequest {
				a.NeedsKubeadm("killManager or failRequest")
			}
			return AtMoment{order}
		})
	}
}

// AtMoment is a fault that strikes kubeadm once, where it is held.
type AtMoment struct{ Order hold.Order }

func (a AtMoment) String() string { return orders[a.Order].does }

func (a AtMoment) fault(e env) Fault { return &atMoment{order: a.Order, held: e.Held.Load()} }

type atMoment struct {
	order hold.Order
	held  *hold.Moment
	seen  string
}

// Inject ends with kubeadm at the latest, which has a deadline of its own.
func (f *atMoment) Inject(context.Context, io.Writer) (err error) {
	if f.held == nil {
		return errors.New("kubeadm is not held")
	}
	f.seen, err = f.held.Give(f.order)
	return err
}

// Confirm has the word of the holder, which saw it happen.
func (f *atMoment) Confirm(context.Context) (string, error) { return f.seen, nil }

func (*atMoment) Heal(context.Context, io.Writer) error { return nil }

func (f *atMoment) ConfirmHealed(context.Context) (string, error) {
	return fmt.Sprintf("it struck once, at %q", f.held.Name), nil
}
