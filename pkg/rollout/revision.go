// Package rollout takes a change of a Template, or of a set's values, to the instances a few at a time: it names and keeps
// a Template's revisions and their history, follows pins to versions, decides whose turn it is, and counts the instances by their state.
package rollout

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Revision is the part of one generation of a Template's spec that renders. It is shared, so nobody may
// change it. Its JSON is a stored format.
type Revision struct {
	Name       string                `json:"name"`
	Generation int64                 `json:"generation"`
	Spec       v2alpha1.TemplateSpec `json:"spec"`
	// asAccount says that its last author had it applied as the instance's account, and so needed no
	// right to publish. It is not part of the name.
	asAccount bool
	// ChartDigest fixes the bytes of the chart. It is empty until they have been seen, and then never changes.
	ChartDigest string `json:"-"`
}

// RevisionOf returns a Template's current revision, with the chart that its status shows.
func RevisionOf(template *v2alpha1.Template) *Revision {
	spec := *template.Spec.DeepCopy()
	spec.TargetNamespaces, spec.ApplyAs, spec.Rollout, spec.Prune, spec.Sync, spec.Health = nil, "", nil, nil, nil, nil
	spec.InstantiableBy, spec.Description, spec.RetiredVersions, spec.RevisionHistoryLimit = "", "", nil, nil
	spec.API = nil
	if sync := template.Spec.Sync; sync != nil && len(sync.IgnoreFields) > 0 {
		spec.Sync = &v2alpha1.SyncConfig{IgnoreFields: sync.IgnoreFields}
	}
	sum := sha256.Sum256(object.Encode(spec))
	revision := &Revision{Name: hex.EncodeToString(sum[:8]), Generation: template.Generation, Spec: spec, asAccount: template.Spec.AppliesAsAccount()}
	revision.takeChartFrom(template)
	return revision
}

// Overlay returns the Template as an instance on this revision sees it: the fields that take effect at
// once are today's. It has no spec.rollout, so a fault in that fails no instance.
func (r *Revision) Overlay(template *v2alpha1.Template) *v2alpha1.Template {
	seen := &v2alpha1.Template{TypeMeta: template.TypeMeta, ObjectMeta: template.ObjectMeta, Spec: r.Spec}
	seen.Generation = r.Generation
	seen.Spec.TargetNamespaces, seen.Spec.ApplyAs, seen.Spec.Prune = template.Spec.TargetNamespaces, template.Spec.ApplyAs, template.Spec.Prune
	seen.Spec.Health, seen.Spec.InstantiableBy = template.Spec.Health, template.Spec.InstantiableBy
	seen.Spec.Description, seen.Spec.RetiredVersions = template.Spec.Description, template.Spec.RetiredVersions
	seen.Spec.RevisionHistoryLimit, seen.Spec.API = template.Spec.RevisionHistoryLimit, template.Spec.API
	if r.asAccount && !template.Spec.AppliesAsAccount() && r.Name != RevisionOf(template).Name {
		// The publisher who wrote today's spec has not approved this revision.
		seen.Spec.ApplyAs = v2alpha1.ApplyAsInstanceServiceAccount
	}
	seen.Spec.Sync = &v2alpha1.SyncConfig{Mode: template.Spec.SyncMode()}
	if r.Spec.Sync != nil {
		seen.Spec.Sync.IgnoreFields = r.Spec.Sync.IgnoreFields
	}
	return seen
}

// Staged reports whether a Template's changes reach its instances in a rollout. Under sync.mode off they reach none.
func Staged(template *v2alpha1.Template) bool {
	return template.Spec.Rollout != nil && template.Spec.SyncMode() != v2alpha1.SyncModeOff
}

// InstanceRevision returns the name of the revision that an instance is on, which is "" for one that is too old to
// have a name. It returns false for an instance that is new to the Template.
func InstanceRevision(instance *v2alpha1.TemplateInstance, current *Revision) (string, bool) {
	status, key := &instance.Status, instance.TemplateKey()
	rendered := status.ResolvedTemplateRef
	switch {
	case rendered != nil && (rendered.Namespace != key.Namespace || rendered.Name != key.Name):
		return "", false
	case status.Revision != nil && status.Revision.Template != "" && status.Revision.Template != key.String():
		// It got the revision from another Template, of which it applied nothing.
		return "", false
	case status.Revision != nil:
		return status.Revision.Name, true
	case rendered != nil && rendered.Generation == current.Generation:
		return current.Name, true
	}
	return "", rendered != nil
}
