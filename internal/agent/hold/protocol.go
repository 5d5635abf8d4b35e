// Package hold runs a stock kubeadm, and holds it from outside before each change that it makes. The holder runs on the
// node, as part of the agent. It reports each such moment on a socket, and relapse says how kubeadm goes on.
package hold

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Order is what happens at a moment.
type Order string

// Any moment takes the first two. FailWrite is for a file that is written or moved, and the last two for a request.
const (
	Proceed     Order = "proceed"
	Kill        Order = "kill"
	FailWrite   Order = "fail-write"
	FailRequest Order = "fail-request"
	LoseReply   Order = "lose-reply"
)

// Authority is a certificate authority, in PEM.
type Authority struct{ Certificate, Key []byte }

// Authorities let the holder stand between kubeadm and its servers. It keeps them in memory.
type Authorities struct{ API, Etcd Authority }

// report is one message of the holder. It has one field.
type report struct {
	// Moment names the one at which kubeadm is now held.
	Moment string `json:",omitempty"`
	// Answer is the server's, to the request of the last moment.
	Answer answer `json:",omitempty"`
	// Outcome says what shows that an order has been carried out, and Missed why it could not be.
	Outcome, Missed string `json:",omitempty"`
	// Trouble is why the holder cannot do its work. It has killed kubeadm.
	Trouble string `json:",omitempty"`
}

const startPrefix = "start "

type answer string

const (
	accepted answer = "accepted"
	refused  answer = "refused"
)

// Moment is one at which kubeadm is held. One that has only a Name is a write of KCP's, whose only order is FailRequest.
type Moment struct {
	Name string
	// Refused is set later, if it is a request that the server turned down each time.
	Refused bool

	from    *json.Decoder
	to      *json.Encoder
	ordered bool
}

// Give lets kubeadm go on under an order, and says what shows that this was carried out.
func (m *Moment) Give(order Order) (string, error) {
	if m.ordered {
		return "", fmt.Errorf("kubeadm is no longer held at %q", m.Name)
	}
	if m.ordered = true; m.to == nil {
		m.Refused = true
		return "the apiserver refuses the request with status 500", nil
	}
	if err := m.to.Encode(order); err != nil || order == Proceed {
		return "", err
	}
	for {
		var r report
		if err := m.from.Decode(&r); err != nil {
			return "", fmt.Errorf("kubeadm ended first: %w", err)
		}
		if r.Outcome != "" {
			return r.Outcome, nil
		} else if cause := r.Missed + r.Trouble; cause != "" {
			return "", errors.New(cause)
		}
	}
}

// Follow talks to a holder until that ends. kubeadm is held for as long as reached takes.
// Its error is for a holder that could not do its work.
func Follow(conn io.ReadWriter, authorities Authorities, reached func(*Moment)) error {
	from, to := json.NewDecoder(conn), json.NewEncoder(conn)
	if err := to.Encode(authorities); err != nil {
		return err
	}
	// request is the last that may get an answer. A pod can start while one is sent again and again.
	request := &Moment{}
	for {
		var r report
		// The connection ends with kubeadm, or with its node.
		if from.Decode(&r) != nil {
			return nil
		}
		switch {
		case r.Trouble != "":
			return errors.New(r.Trouble)
		case r.Answer != "":
			request.Refused = r.Answer == refused
		case r.Moment != "":
			moment := &Moment{Name: r.Moment, from: from, to: to}
			if !strings.HasPrefix(moment.Name, startPrefix) {
				request = moment
			}
			reached(moment)
			_, _ = moment.Give(Proceed) // It may have had another order, or lost its node.
		}
	}
}
