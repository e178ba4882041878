package framework

import (
	"fmt"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

const (
	// SetsOnly is a line of a Template's spec.
	SetsOnly = "instantiableBy: Sets\n"
	// Tenant is the label that the sets of a test select.
	Tenant = "tenant-of: $NS"
)

// Set is a TemplateInstanceSet.
type Set struct{ Object }

// SetManifest returns a set of the Template "app", which selects the namespaces with the label Tenant.
func SetManifest(name, spec string) string {
	return Manifest("TemplateInstanceSet", "name: "+name,
		"spec:\n"+Indent("templateRef: {name: app, namespace: $NS}\nnamespaceSelector: {matchLabels: {"+Tenant+"}}\n"+spec))
}

// ApplySet creates or replaces the set of SetManifest.
func (ns *Namespace) ApplySet(name, spec string) Set {
	ns.T.Helper()
	ns.Apply(SetManifest(name, spec))
	return Set{ns.Object("TemplateInstanceSet", name)}
}

// Reaches waits until the set's current generation has a condition, written as in "Ready=False/PruneBlocked", whose
// message holds each fragment.
func (s Set) Reaches(want string, fragments ...string) v2alpha1.TemplateInstanceSetStatus {
	s.NS.T.Helper()
	return s.await(func(live *v2alpha1.TemplateInstanceSet) error {
		return s.match(live.Status.Conditions, live.Generation, want, fragments)
	})
}

// AwaitCounts waits until the set's current generation has these counts.
func (s Set) AwaitCounts(want v2alpha1.SetCounts) v2alpha1.TemplateInstanceSetStatus {
	s.NS.T.Helper()
	return s.await(func(live *v2alpha1.TemplateInstanceSet) error {
		if got := live.Status.Instances; live.Status.ObservedGeneration != live.Generation || got == nil || *got != want {
			return fmt.Errorf("the counts are %+v, not %+v", got, want)
		}
		return nil
	})
}

// Serves waits until the set selects this many namespaces, and each has an instance that is updated, ready and healthy.
func (s Set) Serves(namespaces int32) v2alpha1.TemplateInstanceSetStatus {
	s.NS.T.Helper()
	return s.AwaitCounts(v2alpha1.SetCounts{Total: namespaces, Updated: namespaces, Ready: namespaces, Healthy: namespaces})
}

func (s Set) await(check func(*v2alpha1.TemplateInstanceSet) error) v2alpha1.TemplateInstanceSetStatus {
	s.NS.T.Helper()
	var live v2alpha1.TemplateInstanceSet
	Eventually(s.NS.T, func() error {
		live = v2alpha1.TemplateInstanceSet{}
		if err := s.Read(&live); err != nil {
			return err
		}
		return s.explain(check(&live))
	})
	return live.Status
}
