package inventory

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Clusters hold these marks, so they are spelled out.
func TestMarkReplacesForgedMarksAndKeepsTheRest(t *testing.T) {
	live := configMap(neighbour.Mark, label(LabelStrict, "true"), label("tier", "web"), annotation("note", "kept"),
		finalizers("example.com/backup"), app.Mark, app.Mark)
	assert.Equal(t, map[string]string{
		"tier":                               "web",
		"templates.v2.stakater.com/instance": "app",
		"templates.v2.stakater.com/instance-name":      "app",
		"templates.v2.stakater.com/instance-namespace": "shop",
		"templates.v2.stakater.com/instance-uid":       "app-uid",
	}, live.Labels.Map())
	assert.Equal(t, map[string]string{
		"note":                                   "kept",
		"templates.v2.stakater.com/instance-ref": "shop/app",
		"templates.v2.stakater.com/object":       "/ConfigMap/shop/settings",
	}, live.Annotations.Map())
	assert.Equal(t, []string{"example.com/backup", "templates.v2.stakater.com/template-instance-resource"}, live.Finalizers)
}

func TestMarked(t *testing.T) {
	strict := app
	strict.Strict = true
	for _, c := range []struct {
		reason string
		owner  Owner
		live   *object.Live
		want   bool
	}{
		{"other labels do not matter", app, configMap(app.Mark, label("tier", "web")), true},
		{"a strict owner has marked it", strict, configMap(strict.Mark), true},
		{"the strict label is missing", strict, configMap(app.Mark), false},
		{"the strict label is left over", app, configMap(strict.Mark), false},
		{"the finalizer is missing", app, configMap(app.Mark, without("finalizers")), false},
		{"the stamp is missing", app, configMap(app.Mark, without("annotations", AnnotationStamp)), false},
		{"the UID is an earlier one", app, configMap(earlierApp.Mark), false},
	} {
		assert.Equal(t, c.want, c.owner.marked(c.live), c.reason)
	}
}

func TestALongNameFitsALabelAndStaysDistinct(t *testing.T) {
	longest := strings.Repeat("a", 63)
	assert.Equal(t, longest, labelValue(longest))
	assert.Empty(t, validation.IsValidLabelValue(labelValue(longest+"b")))
	assert.NotEqual(t, labelValue(longest+"b"), labelValue(longest+"c"))

	first, second := Owner{Namespace: "shop", Name: longest + "b"}, Owner{Namespace: "shop", Name: longest + "c"}
	assert.True(t, inventoryOf(first, Stored{}).Owns(configMap(first.Mark)))
	assert.False(t, inventoryOf(second, Stored{}).Owns(configMap(first.Mark)))
}

func TestAChangeReachesEveryOwnerThatTheMarksPointTo(t *testing.T) {
	long := Owner{Namespace: "shop", Name: strings.Repeat("a", 100)}
	for _, c := range []struct {
		reason string
		live   *object.Live
		owner  Owner
		want   bool
	}{
		{"it has the marks", configMap(app.Mark), app, true},
		{"it has only the labels", configMap(stakaterMarks(app)), app, true},
		{"it has only the annotations", configMap(app.Mark, without("labels")), app, true},
		{"the annotation holds a long name in full", configMap(long.Mark, without("labels")), long, true},
		{"it may have been restored with this instance", configMap(stagingApp.Mark), app, true},
		{"it is another instance's", configMap(neighbour.Mark), app, false},
		{"v1alpha1 has marked it", configMap(inShop.Mark), inShop, true},
		{"a ClusterTemplateInstance sees all of its namespaces", configMap(inShop.Mark), inAllNamespaces, true},
		{"another of its namespaces does not", configMap(inShop.Mark), inStaging, false},
		{"the two API groups share no marks", configMap(inShop.Mark), app, false},
	} {
		if keys := candidateOwnerKeys(c.live); c.want {
			assert.Contains(t, keys, c.owner.Key(), c.reason)
		} else {
			assert.NotContains(t, keys, c.owner.Key(), c.reason)
		}
	}
}

func TestUnmarkLeavesWhatIsNotOursAndTheWayBack(t *testing.T) {
	u := newObject("v1", "ConfigMap", "shop", "settings", label("tier", "web"), finalizers("example.com/backup"), app.Mark,
		label(labelReferenceUID, "app-uid"), ownedBy(deployment, references.Namespaced))
	metadata := metav1.ObjectMeta{
		Labels: u.GetLabels(), Annotations: u.GetAnnotations(), Finalizers: u.GetFinalizers(), OwnerReferences: u.GetOwnerReferences(),
	}
	Unmark(&metadata)
	assert.Equal(t, metav1.ObjectMeta{
		Labels: map[string]string{"tier": "web"}, Annotations: map[string]string{AnnotationRef: "shop/app"},
		Finalizers: []string{"example.com/backup"}, OwnerReferences: []metav1.OwnerReference{deployment},
	}, metadata)
}
