package apply

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/inventory"
)

// helmMarks stay Helm's, so that the release is still whole to Helm if the takeover is ever undone.
var helmMarks = drift.Path("metadata", "labels", inventory.LabelHelmManagedBy).
	And(drift.Path("metadata", "annotations", inventory.AnnotationHelmRelease)).
	And(drift.Path("metadata", "annotations", inventory.AnnotationHelmNamespace))

// policies stay too, rendered or not: an object that states one when it is taken is not given Orphan.
var policies = drift.Path("metadata", "annotations", inventory.AnnotationHelmPolicy).
	And(drift.Path("metadata", "annotations", inventory.AnnotationDeletionPolicy)).
	And(drift.Path("metadata", "labels", inventory.AnnotationDeletionPolicy))

// isHelm also knows a program that embeds Helm under a name of its own, by the annotations that it wrote. People
// write those with kubectl, to have Helm adopt an object.
func (m manager) isHelm() bool {
	wroteMarks := m.annotated(inventory.AnnotationHelmRelease) || m.annotated(inventory.AnnotationHelmHook)
	return m.Subresource == "" && (m.Manager == "helm" || (wroteMarks && !strings.HasPrefix(m.Manager, "kubectl")))
}

// succeedHelm makes Helm's fields ours, but for its marks, the policies and the ignored ones. An apply then removes those
// that are not rendered, as helm upgrade would.
func (m managers) succeedHelm(ignore drift.Ignore) managers {
	m.others = slices.Clone(m.others)
	for i, other := range m.others {
		if !other.isHelm() {
			continue
		}
		taken := setOf(ignore.And(helmMarks).And(policies).StripRecord(recordOf(other.storedFields())))
		m.others[i].fields = other.fields.Difference(taken)
		for path := range taken.All() {
			// Without server-side apply, Helm owns the server's defaults too. This one depends on the image's tag, so
			// it could come back otherwise and restart the pods.
			if name := path[len(path)-1].FieldName; other.Operation == metav1.ManagedFieldsOperationUpdate && name != nil && *name == "imagePullPolicy" {
				continue
			}
			m.ours.fields = m.ours.fields.Union(fieldpath.NewSet(path.Copy()))
		}
	}
	return m
}

// storedFields names the keys of a Secret's stringData as they are stored, which is in its data.
func (m manager) storedFields() *fieldpath.Set {
	stored := fieldpath.NewSet()
	for path := range m.fields.All() {
		path = path.Copy()
		if name := path[0].FieldName; m.APIVersion == "v1" && name != nil && *name == "stringData" {
			path[0] = fieldpath.PathElement{FieldName: new("data")}
		}
		stored.Insert(path)
	}
	return stored
}

// AfterHelm returns what the takeover of live from Helm would make of it, before the server's defaults. live must
// have every manager's fields.
func (o *Object) AfterHelm(live *unstructured.Unstructured, ignore drift.Ignore) (*unstructured.Unstructured, error) {
	stored, err := managersOf(live)
	if err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: stored.succeedHelm(ignore).merge(o.body, live)}, nil
}
