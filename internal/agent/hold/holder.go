package hold

import (
	"encoding/json"
	"fmt"
	"sync"
)

// holder is the node's side. kubeadm gets past no moment while mu is locked.
type holder struct {
	mu   sync.Mutex
	from *json.Decoder
	to   *json.Encoder
	// kill returns once kubeadm is dead.
	kill func()
	pods *podWatch
	// refused is the request that a server has just turned down. Sending it again is no new moment.
	refused string
	// losing is true while the reply to that request is still to be lost.
	losing bool
}

// send drops its error. Without relapse the next moment gets no order, which kills kubeadm.
func (h *holder) send(r report) { _ = h.to.Encode(r) }

// askFor returns the order for something that kubeadm is about to do. Its caller holds mu.
func (h *holder) askFor(name string) Order {
	if h.losing {
		h.send(report{Missed: fmt.Sprintf("the server refused %q, and kubeadm did not send it again", h.refused)})
	}
	h.refused, h.losing = "", false
	return h.ask(name)
}

// ask carries out Kill itself.
func (h *holder) ask(name string) Order {
	h.send(report{Moment: name})
	order := Kill
	if err := h.from.Decode(&order); err != nil || order == Kill {
		h.kill()
		h.send(report{Outcome: "kubeadm has died of SIGKILL"})
	}
	return order
}

// enter locks mu. A static pod that has started since comes before whatever kubeadm does now.
func (h *holder) enter() {
	h.mu.Lock()
	// Until the reply is lost relapse waits for that, so the start is reported after it.
	if h.losing {
		return
	}
	for _, pod := range h.pods.started() {
		h.ask(startPrefix + pod)
	}
}

// pass waits while kubeadm is held.
func (h *holder) pass() {
	h.enter()
	defer h.mu.Unlock()
}

// giveUp keeps a kubeadm that can no longer be watched from passing for one that was.
func (h *holder) giveUp(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.send(report{Trouble: err.Error()})
	h.kill()
}
