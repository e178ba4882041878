package inventory

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

func policyAnnotation(value policy) edit { return annotation(AnnotationDeletionPolicy, string(value)) }

func TestDeletionPolicy(t *testing.T) {
	const invalid policy = "invalid"
	namespace := func(edits ...edit) *object.Live {
		return object.Snapshot(newObject("v1", "Namespace", "", "shop", edits...))
	}
	crd := func(edits ...edit) *object.Live {
		return object.Snapshot(newObject("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "widgets.example.com", edits...))
	}
	policyLabel := func(value string) edit { return label(AnnotationDeletionPolicy, value) }
	for _, c := range []struct {
		reason          string
		live            *object.Live
		holdsKept       bool
		prune, teardown policy
	}{
		{"the default is to delete", configMap(), false, policyDelete, policyDelete},
		{"the annotation keeps it", configMap(policyAnnotation(policyOrphan)), false, policyOrphan, policyOrphan},
		{"so does the label", configMap(policyLabel("Orphan")), false, policyOrphan, policyOrphan},
		{"Orphan wins over a label", configMap(policyAnnotation(policyOrphan), policyLabel("Delete")), false, policyOrphan, policyOrphan},
		{"Orphan wins over an annotation", configMap(policyAnnotation(policyDelete), policyLabel("Orphan")), false, policyOrphan, policyOrphan},
		{"Helm's keep wins too", configMap(policyAnnotation(policyDelete), annotation(AnnotationHelmPolicy, "keep")), false, policyOrphan, policyOrphan},
		{"Helm knows no other value", configMap(annotation(AnnotationHelmPolicy, "delete")), false, policyDelete, policyDelete},
		{"a misspelling must not delete", configMap(policyAnnotation("orphan")), false, invalid, invalid},
		{"nor must an empty value", configMap(policyLabel("")), false, invalid, invalid},

		{"a CRD would take other people's objects with it", crd(), false, policyOrphan, policyOrphan},
		{"unless its author asks for that", crd(policyAnnotation(policyDelete)), false, policyDelete, policyDelete},
		{"only a teardown deletes a Namespace", namespace(), false, policyOrphan, policyDelete},
		{"a Namespace stays for what is kept in it", namespace(), true, policyOrphan, policyOrphan},
		{"unless its own policy is Delete", namespace(policyAnnotation(policyDelete)), true, policyDelete, policyDelete},
		{"another kind is not kept for a namespace of its name", configMap(), true, policyDelete, policyDelete},
	} {
		t.Run(c.reason, func(t *testing.T) {
			for cause, want := range map[DeletionCause]policy{Prune: c.prune, Teardown: c.teardown, Uninstall: policyOrphan} {
				got, err := policyOf(c.live, cause, c.holdsKept)
				if err != nil {
					assert.ErrorAs(t, err, new(*PolicyError))
					got = invalid
				}
				assert.Equal(t, want, got, "cause %d", cause)
			}
			assert.Equal(t, c.prune == policyDelete, Item{Live: c.live}.PruneDeletes())
			_, err := AsksToOrphan(c.live.Labels.Map(), c.live.Annotations.Map())
			assert.Equal(t, c.prune == invalid, err != nil)
		})
	}
}

func TestPruningDoesNotDeleteWhatIsTerminating(t *testing.T) {
	assert.False(t, Item{Live: configMap(terminating)}.PruneDeletes())
}
