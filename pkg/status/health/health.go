// Package health reports whether an instance's live objects work.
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

// Omitted stands in a summary for an object's own message, under OmitMessages.
const Omitted = "see its own status"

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

// Cache holds the health of one instance's objects, so that an object is decoded once for each of its versions.
// The zero value is ready for use, by one reconcile at a time.
type Cache struct {
	// cached is in order of UID.
	cached []cacheEntry
	// rules are those that cached was judged by.
	rules *Rules
	// failsWithoutRules is as of the last summary.
	failsWithoutRules bool
}

type cacheEntry struct {
	uid     types.UID
	version string
	objectHealth
}

func byUID(a, b cacheEntry) int { return cmp.Compare(a.uid, b.uid) }

type finding struct {
	subject string
	objectHealth
}

// Objects are the ones that an instance rendered.
type Objects struct {
	Live   []*object.Live
	Absent []object.ID
	// Unnamed counts further absent ones, of which only the number is known.
	Unnamed int
	// Behind says that the latest spec has yet to be applied, in which case healthy objects prove nothing.
	Behind bool
	// OmitMessages keeps the objects' own status messages out of the summary.
	OmitMessages bool
	// Rules are those of the instance's Template.
	Rules       *Rules
	IsPublished IsPublished
}

// Assess summarizes an instance's objects, worst first.
func (c *Cache) Assess(objects Objects) Summary {
	var findings []finding
	var recheckAt time.Time
	var spent uint64
	known := c.cached
	if c.rules != objects.Rules {
		known = nil
	}
	*c = Cache{cached: make([]cacheEntry, 0, len(known)), rules: objects.Rules, failsWithoutRules: len(objects.Absent) > 0 || objects.Unnamed > 0}
	for _, live := range objects.Live {
		rule := c.rules.ruleFor(live.ID)
		v, decided := assessMetadata(live, rule, spent)
		if !decided {
			v = c.assess(live, rule, objects.IsPublished, known)
		}
		// A cached verdict counts too, so that a restart gives the same summary.
		spent += v.cost
		if v.state != healthy {
			c.failsWithoutRules = c.failsWithoutRules || rule == nil || live.Terminating
			if objects.OmitMessages {
				v.message = Omitted
			}
			findings = append(findings, finding{live.ID.String(), v})
		}
		if !v.until.IsZero() && (recheckAt.IsZero() || v.until.Before(recheckAt)) {
			recheckAt = v.until
		}
	}
	slices.SortFunc(c.cached, byUID)
	for _, id := range objects.Absent {
		findings = append(findings, finding{id.String(), unhealthy(missing, "does not exist, or is not the instance's")})
	}
	if objects.Unnamed > 0 {
		findings = append(findings, finding{"past the end of renderedResources", unhealthy(missing, messages.Count(objects.Unnamed, "object")+" cannot be found")})
	}
	switch {
	case len(findings) > 0:
		return summarize(findings, recheckAt)
	case objects.Behind:
		return Summary{Status: metav1.ConditionFalse, Reason: v2alpha1.ReasonProgressing,
			Message: "the latest spec has not been applied; the Ready and Synced conditions say why"}
	}
	return Summary{Status: metav1.ConditionTrue, Reason: v2alpha1.ReasonHealthy, Message: "every object is healthy"}
}

// assess judges an object unless known has its verdict, and keeps that for the next time.
func (c *Cache) assess(live *object.Live, rule *rule, isPublished IsPublished, known []cacheEntry) objectHealth {
	entry := cacheEntry{uid: live.UID, version: live.ResourceVersion}
	if i, found := slices.BinarySearchFunc(known, entry, byUID); found && known[i].version == entry.version && !known[i].expired(time.Now()) {
		entry = known[i]
	} else {
		entry.objectHealth = assessBody(live, rule, isPublished)
	}
	c.cached = append(c.cached, entry)
	return entry.objectHealth
}

// FailsWithoutRules reports whether the last summary found fault with an object, other than by a rule.
func (c *Cache) FailsWithoutRules() bool { return c.failsWithoutRules }

func summarize(findings []finding, recheckAt time.Time) Summary {
	slices.SortFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(b.state, a.state), cmp.Compare(a.subject, b.subject))
	})
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = f.subject + ": " + f.message
	}
	return Summary{Status: metav1.ConditionFalse, Reason: reasons[findings[0].state], Message: messages.List(lines, "; "), RecheckAt: recheckAt}
}
