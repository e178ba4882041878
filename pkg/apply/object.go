// Package apply brings live objects in line with rendered ones, by server-side apply, and sends
// nothing for those that already are.
package apply

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Object is one rendered object and, once Apply has run, what became of it.
type Object struct {
	ID   object.ID
	Kind discovery.Kind
	// Rendered is the object as its template wrote it, with the namespace that it goes to.
	Rendered *unstructured.Unstructured
	// Copy marks the mirror of another object, which is no part of any edit: it neither holds back the
	// others nor is held back, and is recreated when its source changes in an immutable field.
	Copy bool
	// Compared, if set, is the resourceVersion of the only live object that may be taken over, or "" for none. The
	// render has been checked against that one, and may overwrite a password in any other.
	Compared *string

	// Step is from the object's annotation. Digest identifies its render, and is set only if the objects differ in Step.
	Step   int
	Digest string

	// Err says why the object could not be applied. An object that has one on entry is not tried.
	Err error
	// Waiting says what must happen before the object can be applied.
	Waiting string
	// Skipped means that the object is rightly not applied: its namespace is terminating, it is a
	// Job that has had its run, or LeaveAlone picked it.
	Skipped bool
	// Withheld means that it was left as it is, because another change in its namespace was refused.
	Withheld bool
	// Held means that it was left as it is, because a lower step is not ready.
	Held bool
	// Written means that this apply created or changed it, and Repaired that this undid drift.
	Written, Repaired bool
	// Recreated means that this apply deleted it, to change an immutable field.
	Recreated bool
	// Previous is the live object that this apply changed or replaced, if it did.
	Previous *object.Live
	// Removed holds the fields that were not rendered, and that this apply removed since they were in its way.
	Removed []string
	// Unsynced says why drift in the object is not seen or not repaired, if it is not.
	Unsynced string
	// Fight is set while another writer keeps undoing our repairs.
	Fight *Fight
	// Generation is the object's own, as of its last apply.
	Generation int64
	// JobDigest identifies this form of a Job that has a TTL.
	JobDigest string

	fitting
	body *unstructured.Unstructured
	// crd is the rendered definition of the object's kind, if there is one.
	crd     *Object
	live    *object.Live
	desired hash
	action  action
	// autoscaled says that a rendered autoscaler decides its replicas.
	autoscaled bool
	// takenOver says that the live object was another manager's until this apply.
	takenOver bool
	// later says that it is in a step above the one being checked, and accepted that it has passed a dry run.
	later, accepted bool
}

// Body returns what will be sent. Until Plan adds our marks, a caller may set its annotations.
func (o *Object) Body() *unstructured.Unstructured { return o.body }

// Served reports whether the cluster serves the object's kind.
func (o *Object) Served() bool { return !o.Kind.Resource.Empty() }

// Exists reports whether the object was last seen in the cluster.
func (o *Object) Exists() bool { return o.live != nil }

// Live returns the version of the object that Apply last compared or wrote, or nil.
func (o *Object) Live() *object.Live { return o.live }

// Settled reports whether the object needs nothing more.
func (o *Object) Settled() bool { return o.Err == nil && o.Waiting == "" && !o.Withheld && !o.Held }

func (o *Object) needsWrite() bool { return o.Settled() && o.action != leave }
