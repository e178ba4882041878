package rollout

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Record is what a Template's status says of its versions.
type Record struct {
	History  History
	Versions []v2alpha1.VersionStatus
	// Pinned names the revisions that pins lead to.
	Pinned sets.Set[string]
}

// Record counts the instances of each revision and version, and trims the history. setPins holds the versions that sets
// are pinned to, which may have no instance yet. The Template's validation must be in its status.
func (f Fleet) Record(plans Plans, setPins []string) Record {
	if len(f.History) == 0 {
		return Record{}
	}
	on, pins, currentWorks := map[string]int32{}, map[string]int32{}, false
	for _, instance := range f.Instances {
		if name := f.revisionOf(instance); !refused(instance) {
			on[name]++
			pins[instance.Spec.TemplateRef.Pin(f.Template)]++
			currentWorks = currentWorks || (name == f.Current.Name && instance.Status.Phase == v2alpha1.InstancePhaseReady)
		}
	}
	history, record := slices.Clone(f.History), Record{Pinned: sets.Set[string]{}}
	for i, entry := range history {
		history[i].Instances = on[entry.Revision]
		if entry.Revision == f.Current.Name && f.Template.Status.ObservedGeneration == f.Template.Generation {
			history[i].Invalid = !currentWorks && f.currentIsInvalid()
			history[i].Halted = f.haltedWithoutPin(plans[""])
		}
	}
	for _, version := range history.Versions(f.Template) {
		if pins[version] > 0 || slices.Contains(setPins, version) {
			record.Pinned.Insert(history.Newest(version).Revision)
		}
	}
	keep := record.Pinned
	if f.Template.Spec.Version != "" {
		// What a rollout keeps anyway stays listed, so that an instance which is held on a version can pin it.
		keep = keep.Union(sets.KeySet(on).Intersection(plans.Needed()))
	}
	record.History = history.trim(f.Template, keep)
	for _, version := range record.History.Versions(f.Template) {
		record.Versions = append(record.Versions, f.describeVersion(version, pins[version], plans))
	}
	return record
}

// currentIsInvalid includes a chart that could never be had, as when its version is mistyped.
func (f Fleet) currentIsInvalid() bool {
	phase := f.Template.Status.Phase
	return phase == v2alpha1.TemplatePhaseInvalid || (phase == v2alpha1.TemplatePhaseError && f.Current.ChartDigest == "")
}

// haltedWithoutPin reports whether the current revision has broken an instance that has no pin. That instance will move
// on to the next revision, so only the history can then tell of the halt. A revision that was once rolled out does not count.
func (f Fleet) haltedWithoutPin(plan *Plan) bool {
	return plan != nil && plan.Status.CompleteRevision != plan.Status.Revision &&
		slices.ContainsFunc(plan.broken, func(m Member) bool { return m.Spec.TemplateRef.Pin(f.Template) == "" })
}

func (f Fleet) describeVersion(version string, pinned int32, plans Plans) v2alpha1.VersionStatus {
	ref := v2alpha1.TemplateReference{Version: version}
	status := v2alpha1.VersionStatus{Version: version, Pinned: pinned, Revision: f.target(EarlierVersion(f.Template, ref))}
	if own := plans[""]; own != nil && !own.complete() {
		status.Rollout = Unfinished(f.Template, ref)
	}
	if plan := plans[version]; plan != nil {
		status.Rollout = &plan.Status
		if plan.Reason != v2alpha1.ReasonComplete {
			status.Reason, status.Message = plan.Reason, plan.Message
		}
	}
	return status
}
