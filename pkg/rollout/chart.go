package rollout

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status"
)

// A revision is named for its spec, so it has a name before its chart is downloaded, and it then keeps the first bytes
// that are seen. The same spec with other bytes is a variant, whose name goes on with a dash and the start of their
// digest. status.chart.revision says which of them is current.

const (
	variantSeparator = "-"
	variantDigits    = 16
)

// specName returns the part of a revision's name that stands for its spec.
func specName(name string) string {
	name, _, _ = strings.Cut(name, variantSeparator)
	return name
}

// variantOf returns the revision in a Template's status if that is a variant, and otherwise "".
func variantOf(template *v2alpha1.Template) string {
	if chart := template.Status.Chart; chart != nil && strings.Contains(chart.Revision, variantSeparator) {
		return chart.Revision
	}
	return ""
}

// takeChartFrom completes the revision of a Template's spec with the chart in its status, if that is for this spec.
func (r *Revision) takeChartFrom(template *v2alpha1.Template) {
	switch chart := template.Status.Chart; {
	case chart == nil || r.Spec.Helm == nil:
	case specName(chart.Revision) == r.Name:
		r.Name, r.ChartDigest = chart.Revision, chart.Digest
	case chart.Revision == "" && pulledForThisGeneration(template):
		// An earlier release wrote the status.
		r.ChartDigest = chart.Digest
	}
}

func pulledForThisGeneration(template *v2alpha1.Template) bool {
	pulled := status.Condition(template.Status.Conditions, v2alpha1.ConditionSourceAccessible)
	return pulled.Status == metav1.ConditionTrue && pulled.ObservedGeneration == template.Generation
}

func (r *Revision) variantName(digest string) string {
	_, hash, _ := strings.Cut(digest, ":")
	return specName(r.Name) + variantSeparator + hash[:variantDigits]
}

// WithChart returns the revision that has r's spec and these bytes, as far as r and the instances tell. It is for a
// caller that has no Store.
func (r *Revision) WithChart(digest string, instances []v2alpha1.TemplateInstance) *Revision {
	next, variant := *r, r.variantName(digest)
	next.ChartDigest = digest
	if (r.ChartDigest != "" && r.ChartDigest != digest) || slices.ContainsFunc(instances, func(instance v2alpha1.TemplateInstance) bool {
		return instance.Status.Revision != nil && instance.Status.Revision.Name == variant
	}) {
		next.Name = variant
	}
	return &next
}

// nameFor returns the name of the revision that has r's spec and these bytes. find returns a known revision, or nil.
func (r *Revision) nameFor(digest string, find func(name string) *Revision) string {
	plain, variant := specName(r.Name), r.variantName(digest)
	if r.ChartDigest == digest {
		return r.Name
	}
	if first := find(plain); first != nil && (first.ChartDigest == digest || (first.ChartDigest == "" && find(variant) == nil)) {
		return plain
	}
	return variant
}

// ChartChanged reports whether a change of a Template's status gives its instances other bytes to render, or another
// name for them.
func ChartChanged(before, after *v2alpha1.Template) bool {
	return variantOf(before) != variantOf(after) || PushedAgain(before.Status.Chart, after.Status.Chart)
}

// PushedAgain reports whether two statuses show one version of one chart with different bytes.
func PushedAgain(before, after *v2alpha1.ChartStatus) bool {
	if before == nil || after == nil || before.Digest == after.Digest {
		return false
	}
	if before.Source == "" {
		// An earlier release wrote before, and only a variant is sure to have the same source.
		return strings.Contains(after.Revision, variantSeparator)
	}
	return before.Source == after.Source && before.Version == after.Version
}
