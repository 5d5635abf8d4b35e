package report

import (
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/verdict"
)

// A page is often sent to someone who has never read relapse's docs, so it explains its own words.
var (
	verdictMeanings = map[verdict.Verdict]string{
		verdict.Reproduced:        "The incident happened again: with the fault, things went wrong just as the scenario describes.",
		verdict.NotReproduced:     "The incident did not happen, though the fault was in place.",
		verdict.FailedDifferently: "Something broke, but not as the scenario describes.",
		verdict.FaultDidNotTake:   "The fault was not in place in time, so nothing was put to the test.",
		verdict.Environment:       "Nothing can be concluded, as the run itself or its evidence was not sound.",
		verdict.Held:              "The steps succeeded, and the cluster ended healthy.",
		verdict.Violated:          "A step failed, or the cluster did not stay healthy.",
	}
	armMeanings = map[string]string{
		evidence.Control:  "without the fault",
		evidence.Fault:    "with the fault",
		evidence.Recovery: "after the remedy",
	}
	fidelityMeanings = map[string]string{
		"real-cause": "the fault is the incident's own cause",
		"stand-in":   "another cause sets off the incident's mechanism",
		"aftermath":  "the fault only makes the state that the incident left",
	}
)
