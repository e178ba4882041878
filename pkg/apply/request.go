package apply

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// createOnly is a resourceVersion that no object has. The server ignores it for an absent object and
// answers 409 for an existing one, so one request creates without ever overwriting.
const createOnly = "1"

// annotationEntries names the entries that we rendered in a kind's shared list. The server owns such a list as one
// field, so nothing else tells an entry that has left the render from another writer's.
const annotationEntries = inventory.Prefix + "rendered-entries"

// request is what to send for one object. It differs from the object's body by what only the live object can tell. That
// is kept out of the body, whose hash must depend on the render alone.
type request struct {
	// body has the preconditions under which it is right.
	body *unstructured.Unstructured
	// ignore holds the fields that keep their live values.
	ignore drift.Ignore
}

func (a *Applier) request(o *Object) request {
	r, traits := request{body: object.WithOwnMetadata(o.body), ignore: a.Ignore}, o.traits()
	if o.live == nil {
		o.shareList(r, &unstructured.Unstructured{})
		r.body.SetResourceVersion(createOnly)
		return r
	}
	carries := !a.Ignore.Empty() || o.autoscaled || len(traits.filled) > 0 || traits.sharedList != ""
	if carries {
		live := o.live.Decode()
		r.ignore = a.Ignore.And(o.filledIn(live))
		r.body = a.withLiveValues(o, live, r.ignore)
		o.shareList(r, live)
	}
	r.body.SetUID(o.live.UID)
	// Carried values, and the decision to take an object over, hold only for the state that we saw.
	if carries || !a.Inventory.Owns(o.live) {
		r.body.SetResourceVersion(o.live.ResourceVersion)
	}
	return r
}

// withLiveValues gives the ignored fields their live values. The object's identity and the operator's
// own keys are never ignored.
func (a *Applier) withLiveValues(o *Object, live *unstructured.Unstructured, ignore drift.Ignore) *unstructured.Unstructured {
	body := &unstructured.Unstructured{
		Object: runtime.DeepCopyJSON(drift.Carry(o.body.Object, live.Object, object.AppliedFields(live), ignore)),
	}
	body.SetGroupVersionKind(o.Kind.GVK)
	body.SetNamespace(o.ID.Namespace)
	body.SetName(o.ID.Name)
	withOurs := func(carried, rendered map[string]string) map[string]string {
		maps.DeleteFunc(carried, func(key, _ string) bool { return strings.HasPrefix(key, inventory.Prefix) })
		merged := ours(rendered, rendered)
		maps.Copy(merged, carried)
		return merged
	}
	body.SetLabels(withOurs(body.GetLabels(), o.body.GetLabels()))
	body.SetAnnotations(withOurs(body.GetAnnotations(), o.body.GetAnnotations()))
	a.Inventory.Owner().Mark(body)
	return body
}

// filledIn returns the fields whose live values are the cluster's to decide.
func (o *Object) filledIn(live *unstructured.Unstructured) drift.Ignore {
	var filled drift.Ignore
	for _, rule := range o.traits().filled {
		filled = filled.And(rule.paths.Where(o.body.Object, live.Object, rule.stays))
	}
	if o.autoscaled {
		filled = filled.And(drift.Path("spec", "replicas"))
	}
	return filled
}

// findAutoscaled marks the workloads that render no replicas, and that one of the objects scales.
func findAutoscaled(objects []*Object) {
	targets := sets.Set[object.ID]{}
	for _, o := range objects {
		if kind := o.traits().scales; kind != "" {
			target := func(key string) string { return text(o.body, "spec", "scaleTargetRef", key) }
			targets.Insert(object.ID{Kind: cmp.Or(target("kind"), kind), Namespace: o.ID.Namespace, Name: target("name")})
		}
	}
	for _, o := range objects {
		o.autoscaled = targets.Has(object.ID{Kind: o.ID.Kind, Namespace: o.ID.Namespace, Name: o.ID.Name}) && valueAt(o.body, "spec", "replicas") == nil
	}
}

// shareList adds to the request the entries that others have put in the kind's shared list.
func (o *Object) shareList(r request, live *unstructured.Unstructured) {
	key := o.traits().sharedList
	recorded, hasRecord := live.GetAnnotations()[annotationEntries]
	rendered, isSet := r.body.Object[key]
	entries, isList := rendered.([]any)
	if key == "" || r.ignore.Covers(key) || (!isSet && !hasRecord) || (!isList && rendered != nil) {
		return
	}
	var names []string
	for _, entry := range entries {
		names = append(names, nameOf(entry))
	}
	// Without a record, a list that is still ours holds only what we rendered.
	if others, _ := live.Object[key].([]any); hasRecord || !drift.FieldAt(key).In(object.AppliedFields(live)) {
		known := slices.Concat(names, strings.Split(recorded, ","))
		entries = slices.Concat(entries, slices.DeleteFunc(others, func(entry any) bool { return slices.Contains(known, nameOf(entry)) }))
	}
	r.body.Object[key] = append([]any{}, entries...)
	annotate(r.body, annotationEntries, strings.Join(names, ","))
}

func annotate(u *unstructured.Unstructured, key, value string) {
	annotations := map[string]string{}
	maps.Copy(annotations, u.GetAnnotations())
	annotations[key] = value
	u.SetAnnotations(annotations)
}

func nameOf(entry any) string {
	fields, _ := entry.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// staleTwins returns the names of a pod's account that we do not send, and from which the server would bring the old
// account back.
func (o *Object) staleTwins(r request) []drift.Field {
	podSpec := o.traits().podSpec
	if podSpec == nil {
		return nil
	}
	live := o.live.Decode()
	var wanted string
	var isOurs bool
	var stale []drift.Field
	for _, key := range []string{"serviceAccountName", "serviceAccount"} {
		path := append(slices.Clip(podSpec), key)
		if r.ignore.Covers(path...) {
			return nil
		}
		rendered := text(r.body, path...)
		wanted = cmp.Or(wanted, rendered)
		isOurs = isOurs || valueAt(r.body, path...) != nil || drift.FieldAt(path...).In(object.AppliedFields(live))
		if rendered == "" {
			stale = append(stale, drift.FieldAt(path...))
		}
	}
	name := append(slices.Clip(podSpec), "serviceAccountName")
	if !isOurs || text(r.body, name...) != "" || text(live, name...) == cmp.Or(wanted, o.traits().defaultAccount) {
		return nil
	}
	return stale
}

// checkStickyFields returns the refusal that the server does not give for a value that it will not let go.
func (o *Object) checkStickyFields(body *unstructured.Unstructured) error {
	sticky := o.traits().sticky
	if sticky == nil || text(body, sticky.path...) != "" || text(body, sticky.unless...) == sticky.unlessValue {
		return nil
	}
	live := o.live.Decode()
	if text(live, sticky.path...) != sticky.value || !drift.FieldAt(sticky.path...).In(object.AppliedFields(live)) {
		return nil
	}
	path := field.NewPath(sticky.path[0], sticky.path[1:]...)
	return apierrors.NewInvalid(o.ID.GroupKind(), o.ID.Name, field.ErrorList{field.Forbidden(path, "may not change once it is "+sticky.value)})
}

func valueAt(u *unstructured.Unstructured, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, path...)
	return value
}
