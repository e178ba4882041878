// Package health sums up whether an instance's live objects work.
package health

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/object"
	"github.com/templateoperator/template-operator/pkg/report"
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
	verdicts map[revision]verdict
}

type revision struct {
	uid     types.UID
	version string
}

type finding struct {
	id object.ID
	verdict
}

// Assess judges the objects that an instance owns, and those that it rendered and that are absent.
// behind says that its latest spec has yet to be applied, in which case healthy objects prove nothing.
func (m *Memo) Assess(objects []*object.Live, absent []object.ID, behind bool) Summary {
	var findings []finding
	var recheckAt time.Time
	known, now := m.verdicts, time.Now()
	m.verdicts = make(map[revision]verdict, len(known))
	for _, live := range objects {
		v, settled := glance(live)
		if !settled {
			key := revision{live.UID, live.ResourceVersion}
			if v, settled = known[key]; !settled || v.expired(now) {
				v = judge(live.Decode())
			}
			m.verdicts[key] = v
		}
		if v.state != healthy {
			findings = append(findings, finding{live.ID, v})
		}
		if !v.until.IsZero() && (recheckAt.IsZero() || v.until.Before(recheckAt)) {
			recheckAt = v.until
		}
	}
	for _, id := range absent {
		findings = append(findings, finding{id, verdict{state: missing, why: "does not exist"}})
	}
	switch {
	case len(findings) > 0:
		return summarise(findings, recheckAt)
	case behind:
		return Summary{Status: metav1.ConditionFalse, Reason: v2alpha1.ReasonProgressing,
			Message: "the latest spec has not been applied; the Ready condition says why"}
	}
	return Summary{Status: metav1.ConditionTrue, Reason: v2alpha1.ReasonHealthy, Message: "every object is healthy"}
}

func summarise(findings []finding, recheckAt time.Time) Summary {
	slices.SortFunc(findings, func(a, b finding) int { return cmp.Or(cmp.Compare(b.state, a.state), a.id.Compare(b.id)) })
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = f.id.String() + ": " + f.why
	}
	return Summary{Status: metav1.ConditionFalse, Reason: reasons[findings[0].state], Message: report.List(lines, "; "), RecheckAt: recheckAt}
}
