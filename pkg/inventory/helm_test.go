package inventory

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

var dbRelease = HelmRelease{Namespace: "shop", Name: "db"}

func helmsMarks(u *unstructured.Unstructured) {
	label(LabelHelmManagedBy, "Helm")(u)
	annotation(AnnotationHelmRelease, "db")(u)
	annotation(AnnotationHelmNamespace, "shop")(u)
}

func TestReadHelmRelease(t *testing.T) {
	record := func(version, status string) *object.Live {
		return configMap(label("version", version), label("status", status))
	}
	for _, c := range []struct {
		reason   string
		secrets  []*object.Live
		revision int32
		refusal  string
	}{
		{reason: "there is none"},
		{"revisions are numbers", []*object.Live{record("10", "deployed"), record("9", "pending-upgrade")}, 10, ""},
		{"a failed release can be upgraded", []*object.Live{record("1", "failed")}, 1, ""},
		{"only its history is left", []*object.Live{record("1", "superseded"), record("2", "uninstalled")}, 0, ""},
		{"nonsense is passed over", []*object.Live{record("x", "deployed"), record("2147483647", "deployed"), record("-1", "deployed")}, 0, ""},
		{"it is being installed", []*object.Live{record("1", "pending-install")}, 1, "is pending-install"},
		{"it is being upgraded", []*object.Live{record("1", "deployed"), record("2", "pending-upgrade")}, 2, "-n shop -l owner=helm,name=db,version=2"},
		{"it is being rolled back", []*object.Live{record("3", "pending-rollback")}, 3, "is pending-rollback"},
		{"it is being uninstalled", []*object.Live{record("1", "uninstalling")}, 1, "is uninstalling"},
		{"its record has an owner", []*object.Live{configMap(label("version", "1"), ownedBy(deployment))}, 1, "managed by Deployment web"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			release := ReadHelmRelease("shop", "db", c.secrets)
			assert.Equal(t, c.revision, release.Revision)
			assertConflict(t, c.refusal, release.Refusal)
		})
	}
}

func TestAnObjectOfAReleaseHasAllOfHelmsMarks(t *testing.T) {
	assert.True(t, dbRelease.Marks(configMap(helmsMarks)))
	assert.False(t, dbRelease.Marks(configMap(helmsMarks, without("labels", LabelHelmManagedBy))))
	assert.False(t, dbRelease.Marks(configMap(helmsMarks, annotation(AnnotationHelmRelease, "other"))))
	assert.False(t, dbRelease.Marks(configMap(helmsMarks, annotation(AnnotationHelmNamespace, "other"))))
}

func TestInherit(t *testing.T) {
	flux, nothing := label("helm.toolkit.fluxcd.io/name", "db"), configMap()
	for _, c := range []struct {
		reason         string
		live, rendered *object.Live
		conflict       string
	}{
		{"it is Helm's alone", configMap(helmsMarks), nothing, ""},
		{"Flux has it", configMap(helmsMarks, flux), nothing, "remove the label helm.toolkit.fluxcd.io/name"},
		{"the chart renders Flux's label", configMap(helmsMarks, flux), configMap(flux), ""},
		{"Argo CD has it", configMap(helmsMarks, annotation("argocd.argoproj.io/tracking-id", "db")), nothing, "managed by Argo CD"},
		{"Fleet has it", configMap(helmsMarks, annotation("objectset.rio.cattle.io/id", "db")), nothing, "managed by Rancher Fleet"},
		{"it has an owner", configMap(helmsMarks, ownedBy(deployment)), nothing, "managed by Deployment web"},
		{"the chart renders that owner", configMap(helmsMarks, ownedBy(deployment)), configMap(ownedBy(deployment)), ""},
		{"another instance has it", configMap(helmsMarks, neighbour.Mark), nothing, "TemplateInstance shop/other"},
		{"it is in another namespace", configMap(helmsMarks, inNamespace("other")), nothing, " -n other " + AnnotationRef + "=shop/app"},
		{"it is cluster-scoped", configMap(helmsMarks, inNamespace("")), nothing, "kubectl annotate configmap " + nothing.ID.Name + " " + AnnotationRef},
		{"it was handed over", configMap(helmsMarks, inNamespace("other"), annotation(AnnotationRef, "shop/app")), nothing, ""},
	} {
		t.Run(c.reason, func(t *testing.T) {
			inv := inventoryOf(app, Stored{Complete: true})
			assertConflict(t, c.conflict, inv.Inherit(dbRelease, c.live, c.rendered.Decode()))
			adopted, err := inv.Claim(c.live, true)
			assert.Equal(t, c.conflict == "", adopted)
			assert.Equal(t, c.conflict == "", err == nil)
		})
	}
}

func TestOnlyTheObjectThatWasCheckedIsInherited(t *testing.T) {
	inv, live, replaced := inventoryOf(app, Stored{}), configMap(helmsMarks), configMap(helmsMarks)
	replaced.UID = "another-uid"
	assertConflict(t, "", inv.Inherit(dbRelease, live, live.Decode()))
	assert.True(t, inv.Inherits(live))
	assert.False(t, inv.Inherits(replaced))
	assert.False(t, inv.Inherits(configMap(helmsMarks, neighbour.Mark)))
	assert.False(t, inv.Inherits(configMap(helmsMarks, ownedBy(deployment))))
	inv.ForgetInherited()
	assert.False(t, inv.Inherits(live))
}

func TestUnmarkLeavesAnObjectToHelm(t *testing.T) {
	live := configMap(helmsMarks, app.Mark)
	metadata := metav1.ObjectMeta{Labels: live.Labels.Map(), Annotations: live.Annotations.Map(), Finalizers: live.Finalizers}
	Unmark(&metadata)
	assert.Empty(t, metadata.Finalizers)
	assert.True(t, dbRelease.Marks(&object.Live{Labels: object.PairsOf(metadata.Labels), Annotations: object.PairsOf(metadata.Annotations)}))
}

func TestAV1alpha1InstanceIsOfferedTheTakeoverToo(t *testing.T) {
	owner := app
	owner.References = &References{Namespaced: metav1.OwnerReference{UID: "instance"}}
	_, err := inventoryOf(owner, Stored{}).Claim(configMap(helmsMarks), false)
	assertConflict(t, "a v2alpha1 Template that has its chart and helm.takeOver: true", err)
}
