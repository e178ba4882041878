package inventory

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// The marks that Helm puts on each object of a release but its hooks, which have only AnnotationHelmHook.
const (
	LabelHelmManagedBy      = "app.kubernetes.io/managed-by"
	AnnotationHelmRelease   = "meta.helm.sh/release-name"
	AnnotationHelmNamespace = "meta.helm.sh/release-namespace"
	AnnotationHelmHook      = "helm.sh/hook"
)

// otherControllers holds the marks by which a controller that installs charts, or syncs their objects, is known.
var otherControllers = []struct {
	name, key string
	isLabel   bool
}{
	{"Flux", "helm.toolkit.fluxcd.io/name", true},
	{"Flux", "kustomize.toolkit.fluxcd.io/name", true},
	{"Flux's Helm Operator", "helm.fluxcd.io/antecedent", false},
	{"Argo CD", "argocd.argoproj.io/tracking-id", false},
	{"Argo CD", "argocd.argoproj.io/instance", true},
	{"Rancher Fleet", "objectset.rio.cattle.io/id", false},
	{"an Operator SDK operator", "operator-sdk/primary-resource", false},
}

// HelmRelease is a release as the labels of its Secrets describe it. Their data is never read.
type HelmRelease struct {
	Namespace, Name string
	// Revision is the latest, or 0 if Helm has no record of the release or has uninstalled it.
	Revision int32
	// Refusal, if set, is a ConflictError that says why the release may not be taken over now.
	Refusal error
}

// HelmSelector returns the label selector for the Secrets of a release.
func HelmSelector(name string) string { return "owner=helm,name=" + name }

// ReadHelmRelease takes the Secrets that HelmSelector has selected.
func ReadHelmRelease(namespace, name string, secrets []*object.Live) HelmRelease {
	r := HelmRelease{Namespace: namespace, Name: name}
	var status string
	for _, secret := range secrets {
		// The bit size leaves room for the revisions that follow.
		if revision, err := strconv.ParseInt(secret.Labels.Get("version"), 10, 31); err == nil && int32(revision) > r.Revision {
			r.Revision, status = int32(revision), secret.Labels.Get("status")
		}
		if err := managedByAnother(secret, &unstructured.Unstructured{}); err != nil && r.Refusal == nil {
			r.Refusal = &ConflictError{fmt.Sprintf("%s of Helm release %s: %s", secret.ID, name, err)}
		}
	}
	switch {
	case status == "uninstalled":
		return HelmRelease{Namespace: namespace, Name: name}
	case status == "uninstalling" || strings.HasPrefix(status, "pending"):
		r.Refusal = &ConflictError{fmt.Sprintf("Helm release %s is %s; wait for Helm to finish or, if it was interrupted, "+
			"run: kubectl delete secret -n %s -l %s,version=%d", name, status, namespace, HelmSelector(name), r.Revision)}
	}
	return r
}

// Marks reports whether live has all three of Helm's marks, for this release.
func (r HelmRelease) Marks(live *object.Live) bool {
	return live.Labels.Get(LabelHelmManagedBy) == "Helm" &&
		live.Annotations.Get(AnnotationHelmRelease) == r.Name && live.Annotations.Get(AnnotationHelmNamespace) == r.Namespace
}

// MayHaveRun reports whether live was made as a hook, and names no other release.
func (r HelmRelease) MayHaveRun(live *object.Live) bool {
	return live.Annotations.Get(AnnotationHelmHook) != "" && (live.Annotations.Get(AnnotationHelmRelease) == "" || r.Marks(live))
}

// OutlivesUninstall reports whether Helm leaves live in place when it uninstalls its release.
func OutlivesUninstall(live *object.Live) bool { return isHelmKept(live.Annotations.Map()) }

// Inherit lets the owner take an object of a release, which it renders as given, or returns a ConflictError. From then
// on Claim allows the object, and Cached shows it, although it has none of our marks.
func (inv *Inventory) Inherit(release HelmRelease, live *object.Live, rendered *unstructured.Unstructured) error {
	ref, referenced := live.Annotations.Lookup(AnnotationRef)
	if referenced && ref != inv.owner.ref() {
		return belongsTo("TemplateInstance " + ref)
	}
	if err := managedByAnother(live, rendered); err != nil {
		return err
	}
	// Anybody can write Helm's marks, so they do not show that whoever may write this object wants it taken.
	if !referenced && live.ID.Namespace != inv.owner.Namespace {
		return &ConflictError{fmt.Sprintf("it belongs to Helm release %s, and is outside the instance's namespace; to hand it over, run: kubectl annotate %s %s=%s",
			release.Name, kubectlArguments(live.ID), AnnotationRef, inv.owner.ref())}
	}
	if inv.inherited == nil {
		inv.inherited = map[object.ID]*object.Live{}
	}
	inv.inherited[live.ID] = live
	return nil
}

// Inherits reports whether live is an object that Inherit has allowed, and that has not been taken yet.
func (inv *Inventory) Inherits(live *object.Live) bool {
	seen := inv.inherited[live.ID]
	ref, referenced := live.Annotations.Lookup(AnnotationRef)
	return seen != nil && seen.UID == live.UID && seen.Controller == live.Controller && !inv.Owns(live) && (!referenced || ref == inv.owner.ref())
}

// ForgetInherited undoes every call of Inherit, whose checks hold for one reconcile.
func (inv *Inventory) ForgetInherited() { inv.inherited = nil }

// managedByAnother returns a ConflictError if live has an owner, or a controller's mark, that is not rendered.
func managedByAnother(live *object.Live, rendered *unstructured.Unstructured) error {
	refuse := func(name, mark string) error {
		return &ConflictError{fmt.Sprintf("it is managed by %s; have that stop without uninstalling anything, and then remove the %s", name, mark)}
	}
	for _, owner := range live.Decode().GetOwnerReferences() {
		if !slices.ContainsFunc(rendered.GetOwnerReferences(), func(own metav1.OwnerReference) bool { return own.UID == owner.UID }) {
			return refuse(owner.Kind+" "+owner.Name, "owner reference")
		}
	}
	for _, other := range otherControllers {
		mark, have, want := "annotation", live.Annotations.Map(), rendered.GetAnnotations()
		if other.isLabel {
			mark, have, want = "label", live.Labels.Map(), rendered.GetLabels()
		}
		if value, marked := have[other.key]; marked && (value == "" || value != want[other.key]) {
			return refuse(other.name, mark+" "+other.key)
		}
	}
	return nil
}

// belongsToHelm is for every kind of instance, so it says which kind can take a release over.
func belongsToHelm(live *object.Live) error {
	return &ConflictError{fmt.Sprintf("it belongs to Helm release %s, and helm uninstall would delete it; render another name, or take the release over "+
		"with an instance of its name in its namespace, from a v2alpha1 Template that has its chart and helm.takeOver: true", live.Annotations.Get(AnnotationHelmRelease))}
}

func kubectlArguments(id object.ID) string {
	arguments := strings.ToLower(id.GroupKind().String()) + " " + id.Name
	if id.Namespace != "" {
		arguments += " -n " + id.Namespace
	}
	return arguments
}
