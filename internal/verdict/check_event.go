package verdict

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "event", Fields: "node pod reason",
		Doc: "The static pod got an Event with that reason during the trigger.",
	}, func(a scenario.Args) EventCheck {
		return EventCheck{a.Node(), a.Required("pod").Label(), a.Required("reason").Word("SandboxChanged")}
	})
}

type EventCheck struct{ Node, Pod, Reason string }

func (c EventCheck) String() string {
	return fmt.Sprintf("the static pod %s on %s gets the event %s", c.Pod, c.Node, c.Reason)
}

func (EventCheck) traits() traits { return traits{needsLogs: true} }

// apiEvent has the fields that a verdict reads of a Kubernetes Event.
type apiEvent struct {
	InvolvedObject struct {
		Name string `json:"name"`
	} `json:"involvedObject"`
	Reason         string    `json:"reason"`
	Message        string    `json:"message"`
	FirstTimestamp time.Time `json:"firstTimestamp"`
	LastTimestamp  time.Time `json:"lastTimestamp"`
	EventTime      time.Time `json:"eventTime"`
	Series         struct {
		LastObservedTime time.Time `json:"lastObservedTime"`
	} `json:"series"`
}

// last is in one of three fields, depending on the API that the Event was sent through.
func (e apiEvent) last() time.Time {
	return slices.MaxFunc([]time.Time{e.LastTimestamp, e.EventTime, e.Series.LastObservedTime}, time.Time.Compare)
}

func (want EventCheck) judge(s saved, trigger window) Check {
	check := Check{Status: NotChecked, Evidence: s.pointer(evidence.EventsFile)}
	hostname := s.hostname(want.Node)
	if hostname == "" {
		check.Detail = "no saved state has the hostname of " + want.Node
		return check
	}
	events, err := readEvents(s.files, check.Evidence)
	if err != nil {
		check.Detail = err.Error()
		return check
	}
	pod := want.Pod + "-" + hostname
	check.Status, check.Detail = Absent, fmt.Sprintf("%s got no such Event", pod)
	trigger.from = trigger.from.Truncate(time.Second)
	for _, event := range events {
		if event.InvolvedObject.Name != pod || event.Reason != want.Reason {
			continue
		}
		// A repeat only moves the last time of the Event that is there.
		if trigger.has(event.FirstTimestamp) || trigger.has(event.last().Truncate(time.Second)) {
			check.Status, check.Detail = Matched, fmt.Sprintf("%s: %s", pod, event.Message)
			return check
		}
		check.Detail = fmt.Sprintf("%s last got it at %s, when the trigger was not running", pod, event.last().Format(time.RFC3339))
	}
	if err := s.uncollected(evidence.EventsFile); err != nil {
		check.Status, check.Detail = NotChecked, err.Error()
	}
	return check
}

func readEvents(files fs.FS, name string) ([]apiEvent, error) {
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	var list struct {
		Items []apiEvent `json:"items"`
	}
	if err := yaml.Unmarshal(data, &list); err != nil {
		return nil, err
	}
	// kubectl prints an empty list when the API does not answer, and no cluster is without Events.
	if len(list.Items) == 0 {
		return nil, errors.New("no Event was collected")
	}
	return list.Items, nil
}
