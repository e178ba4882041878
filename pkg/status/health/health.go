// Package health sums up whether an instance's live objects work.
package health

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// state is ordered from best to worst.
type state int

const (
	healthy state = iota
	progressing
	missing
	degraded
)

var reasons = []string{
	healthy: v2alpha1.ReasonHealthy, progressing: v2alpha1.ReasonProgressing,
	missing: v2alpha1.ReasonMissing, degraded: v2alpha1.ReasonDegraded,
}

// Summary is the Healthy condition.
type Summary struct {
	Status          metav1.ConditionStatus
	Reason, Message string
	// RecheckAt, unless zero, is when the summary changes even if no object does.
	RecheckAt time.Time
}

// Memo remembers one instance's verdicts, so that an object is decoded once for each of its versions.
// The zero value is ready for use, by one pass at a time.
type Memo struct {
	// verdicts is in order of UID.
	verdicts []remembered
}

type remembered struct {
	uid     types.UID
	version string
	verdict
}

func byUID(a, b remembered) int { return cmp.Compare(a.uid, b.uid) }

type finding struct {
	subject string
	verdict
}

// Objects are the ones that an instance rendered.
type Objects struct {
	Live   []*object.Live
	Absent []object.ID
	// Unnamed counts further absent ones, of which only the number is known.
	Unnamed int
	// Behind says that the latest spec has yet to be applied, in which case healthy objects prove nothing.
	Behind bool
	// Terse keeps the objects' own words out of the summary.
	Terse bool
}

// Assess sums up an instance's objects, worst first.
func (m *Memo) Assess(objects Objects) Summary {
	var findings []finding
	var recheckAt time.Time
	known, now := m.verdicts, time.Now()
	m.verdicts = make([]remembered, 0, len(known))
	for _, live := range objects.Live {
		v, settled := glance(live)
		if !settled {
			next := remembered{uid: live.UID, version: live.ResourceVersion}
			if i, found := slices.BinarySearchFunc(known, next, byUID); found && known[i].version == next.version && !known[i].expired(now) {
				next = known[i]
			} else {
				next.verdict = judge(live.Decode())
			}
			v, m.verdicts = next.verdict, append(m.verdicts, next)
		}
		if v.state != healthy {
			if objects.Terse {
				v.why = "see its own status"
			}
			findings = append(findings, finding{live.ID.String(), v})
		}
		if !v.until.IsZero() && (recheckAt.IsZero() || v.until.Before(recheckAt)) {
			recheckAt = v.until
		}
	}
	slices.SortFunc(m.verdicts, byUID)
	for _, id := range objects.Absent {
		findings = append(findings, finding{id.String(), unhealthy(missing, "does not exist, or is not the instance's")})
	}
	if objects.Unnamed > 0 {
		findings = append(findings, finding{"past the end of renderedResources", unhealthy(missing, messages.Count(objects.Unnamed, "object")+" cannot be found")})
	}
	switch {
	case len(findings) > 0:
		return summarise(findings, recheckAt)
	case objects.Behind:
		return Summary{Status: metav1.ConditionFalse, Reason: v2alpha1.ReasonProgressing,
			Message: "the latest spec has not been applied; the Ready and Synced conditions say why"}
	}
	return Summary{Status: metav1.ConditionTrue, Reason: v2alpha1.ReasonHealthy, Message: "every object is healthy"}
}

func summarise(findings []finding, recheckAt time.Time) Summary {
	slices.SortFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(b.state, a.state), cmp.Compare(a.subject, b.subject))
	})
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = f.subject + ": " + f.why
	}
	return Summary{Status: metav1.ConditionFalse, Reason: reasons[findings[0].state], Message: messages.List(lines, "; "), RecheckAt: recheckAt}
}
