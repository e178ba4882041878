package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// takeover is what one Build has found of the Helm release that the instance may take over. It stores nothing of its
// own: the first Apply saves a run of upgrade hooks, and after that an object is Helm's until it has our marks.
type takeover struct {
	release inventory.HelmRelease
	// uninstalled says that the instance has neither completed an install nor begun a takeover.
	uninstalled bool
	// start is set if this reconcile begins the takeover, and stands for Helm's last revision as a run of ours.
	start *hooks.Progress
	// refused says why an existing object may not be taken, and has nil for one that may.
	refused map[object.ID]error
	// secrets holds the Secrets among the latter, with every manager's fields.
	secrets map[object.ID]*unstructured.Unstructured
}

// errRenderAgain says that a chart which was rendered as an install has turned out to have a release.
var errRenderAgain = errors.New("the chart must be rendered as an upgrade")

// findRelease decides, ahead of the render, whether a takeover begins.
func (e *Engine) findRelease(ctx context.Context, d *Desired) error {
	instance := d.input.Instance
	i := slices.IndexFunc(d.input.Templates, func(t Template) bool { return t.Chart != nil && t.Chart.TakeOver })
	if i < 0 || instance == nil {
		return nil
	}
	release, err := d.input.Templates[i].Chart.Release()
	if err != nil {
		return unreadable("whether there is a Helm release to take over", err)
	}
	restored, err := instance.installedElsewhere(instance.loaded)
	if err != nil {
		return err
	}
	last := cmp.Or(instance.loaded.hooks, &hooks.Progress{})
	t := &takeover{release: release, uninstalled: !restored && !last.Installed()}
	exists := release.Revision > 0
	if witness := instance.releaseWitness; t.uninstalled && !exists && witness.Live != nil {
		live, err := instance.Inventory.Fetch(ctx, witness.Resource, witness.ID)
		if err != nil {
			return unreadable("whether there is a Helm release to take over", err)
		}
		exists = live != nil && t.isWitness(live)
	}
	if t.uninstalled && exists {
		t.start = &hooks.Progress{Run: last.Run, Upgrade: true, Revision: release.Revision}
		instance.loaded.hooks = t.start
	} else {
		instance.releaseWitness = inventory.Item{}
	}
	d.takeover = t
	return nil
}

// isWitness reports whether live shows that the release is installed, although its Secrets are gone or Helm keeps its
// records elsewhere.
func (t *takeover) isWitness(live *object.Live) bool {
	return t.release.Marks(live) && live.ID.Namespace == t.release.Namespace && !live.Terminating && !inventory.OutlivesUninstall(live)
}

// starts reports whether there is a takeover, and this reconcile begins it.
func (t *takeover) starts() bool { return t != nil && t.start != nil }

// surveyRelease reads each rendered object that is not the instance's yet, and inherits those of the release.
func (e *Engine) surveyRelease(ctx context.Context, d *Desired) error {
	t := d.takeover
	if t == nil {
		return nil
	}
	instance := d.input.Instance
	if _, err := instance.Inventory.Candidates(); await.Pending(err) {
		return err
	}
	t.refused, t.secrets = map[object.ID]error{}, map[object.ID]*unstructured.Unstructured{}
	hookIDs := idsOf(d.Chart.Hooks.Objects)
	for _, o := range e.notYetOwned(ctx, d) {
		whole, err := e.readForTakeover(ctx, d, o)
		if err != nil {
			return unreadable(fmt.Sprintf("whether %s belongs to Helm release %s", o.ID, t.release.Name), err)
		}
		if whole == nil {
			continue
		}
		live := object.Snapshot(whole.DeepCopy())
		isLeftHook := hookIDs.Has(o.ID) && (t.starts() || !t.uninstalled) && t.release.MayHaveRun(live)
		switch {
		case instance.Inventory.Owns(live):
		case t.uninstalled && !t.starts() && t.isWitness(live):
			instance.releaseWitness = inventory.Item{Live: live, Resource: o.Kind.Resource}
			return errRenderAgain
		case t.release.Marks(live) || isLeftHook:
			if t.refused[o.ID] = t.release.Refusal; t.release.Refusal == nil {
				t.refused[o.ID] = instance.Inventory.Inherit(t.release, live, o.Rendered)
			}
		case t.starts():
			_, t.refused[o.ID] = instance.Inventory.Claim(live, d.input.Policy.Adopt)
		}
		if refusal, judged := t.refused[o.ID]; judged && refusal == nil && o.ID.GroupKind() == object.Secret && !live.Terminating {
			t.secrets[o.ID] = whole
		}
	}
	return nil
}

// notYetOwned returns the objects and due hooks that may be written, and that no watch shows to be the instance's. It
// is empty for an instance at rest.
func (e *Engine) notYetOwned(ctx context.Context, d *Desired) []*apply.Object {
	instance, objects := d.input.Instance, d.Objects
	inv, hookIDs, settled := instance.Inventory, idsOf(d.Chart.Hooks.Objects), instance.hooksHaveRun(d)
	if !settled && (d.takeover.starts() || !d.takeover.uninstalled) {
		objects = slices.Concat(objects, d.Chart.Hooks.Select(true).Objects())
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *apply.Object) bool {
		if !o.Served() || o.Err != nil || (o.ID.Namespace != "" && e.Terminating(ctx, o.ID.Namespace)) {
			return true
		}
		if live := inv.Cached(o.Kind.Resource, o.ID); live != nil {
			return inv.Owns(live)
		}
		// These have had their run, and are rightly absent.
		return (settled && hookIDs.Has(o.ID)) || (o.ID.GroupKind() == object.Job && apply.Finished(e.Key, instance.loaded.finishedJobs, o.ID))
	})
}

// readForTakeover returns nil for an object that is absent, or that the applying account may not read. Such an account
// must learn nothing of it, least of all whether a Secret holds the value that it has rendered.
func (e *Engine) readForTakeover(ctx context.Context, d *Desired, o *apply.Object) (*unstructured.Unstructured, error) {
	whole, err := d.input.Instance.Inventory.FetchWhole(ctx, o.Kind.Resource, o.ID)
	// Without the operator's right to read it, Plan refuses the object with a better message.
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	user := d.input.Policy.ApplyAs
	if err != nil || user == "" || (whole == nil && !d.takeover.starts()) {
		return whole, err
	}
	_, err = e.Clients.As(user).Resource(o.Kind.Resource).Namespace(o.ID.Namespace).Get(ctx, o.ID.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err) && d.takeover.starts():
		d.takeover.refused[o.ID] = rbac.AdviseRule(err, o.Kind.Resource.GroupResource(), "get")
	case err == nil:
		return whole, nil
	case !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err):
		return nil, err
	}
	return nil, nil
}

// checkInherited gives the final objects their refusals, and fails if taking a Secret would change one of its values.
func (d *Desired) checkInherited() error {
	t := d.takeover
	if t == nil {
		return nil
	}
	for _, o := range d.ObjectsAndHooks() {
		o.Err = cmp.Or(o.Err, t.refused[o.ID])
	}
	var places []string
	for i, o := range slices.Concat(d.Objects, d.Chart.Hooks.Select(true).Objects()) {
		live := t.secrets[o.ID]
		if live == nil || slices.ContainsFunc(d.input.Templates, func(t Template) bool { return t.Regenerate }) {
			continue
		}
		o.Compared = new(live.GetResourceVersion())
		// A hook's object may be deleted first, and no field of it is ignored.
		after, ignore := o.Body(), d.input.Policy.Ignore
		isHook := i >= len(d.Objects)
		if !isHook {
			var err error
			if after, err = o.AfterHelm(live, ignore); err != nil {
				return err
			}
		}
		have, want := secretKeys(live), secretKeys(after)
		for _, key := range slices.Sorted(maps.Keys(have)) {
			// An empty key is a placeholder, and has nothing to lose.
			if have[key] != "" && have[key] != want[key] && (isHook || !ignore.Covers("data", key)) {
				places = append(places, fmt.Sprintf("key %q of %s", key, o.ID))
			}
		}
	}
	if len(places) == 0 {
		return nil
	}
	return t.conflictFailure(places)
}

func (t *takeover) conflictFailure(places []string) error {
	return &Failure{Reason: GeneratedValueConflict, Retry: true, Err: fmt.Errorf(
		"taking over Helm release %[1]s would change or drop %[2]s, so nothing was changed. To keep the live value, give it to the chart "+
			"in valuesTemplate, from a parameter that reads it; helm get values %[1]s -n %[3]s shows what the release was given. "+
			"If the chart draws it anew on each render, add the key to the Template's sync.ignoreFields. "+
			"To replace it, remove that key or delete the Secret", t.release.Name, messages.List(places, ", "), t.release.Namespace)}
}

// checkTakeover stops a takeover before it begins, unless all of it can go ahead: hooks and half of the objects would
// otherwise be ours, and the rest Helm's.
func (p *Plan) checkTakeover() error {
	t := p.desired.takeover
	if !t.starts() {
		return nil
	}
	cause := t.release.Refusal
	if cause == nil {
		var failed errorList
		for _, o := range slices.Concat(p.desired.Objects, p.dueHooks()) {
			// Another of the objects may be what installs the kind.
			if o.Err != nil && !errors.Is(o.Err, discovery.ErrNotServed) {
				failed = append(failed, fmt.Errorf("%s: %w", o.ID, o.Err))
			}
		}
		if len(failed) == 0 {
			return nil
		}
		cause = failed
	}
	return &Failure{Reason: reasonFor(cause, ApplyFailed), Retry: true, Err: fmt.Errorf("nothing is taken over yet: %w", cause)}
}

// HoldsObjectsOf reports whether the instance has objects that Helm would delete along with a release.
func (i *Instance) HoldsObjectsOf(release inventory.HelmRelease) bool {
	if release.Revision == 0 {
		return false
	}
	owned, _ := i.ownedObjects() // The reconcile reports a kind that cannot be searched.
	return slices.ContainsFunc(owned, func(live *object.Live) bool {
		return live.Annotations.Get(inventory.AnnotationHelmRelease) == release.Name
	})
}
