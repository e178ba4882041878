package engine

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/generated"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// againstLive sets a render that is given the live values apart from the one before it, so that the pool keeps both.
const againstLive = "/live"

// liveSecret is an existing Secret that the instance would write.
type liveSecret struct {
	*object.Live
	rendered *apply.Object
	// takeover says that the instance has never written it.
	takeover bool
}

// keepLiveValues renders each template again, with the live values, if it may have put a new value over one or moved one
// to another object. It reports whether it has changed d.renders.
func (e *Engine) keepLiveValues(ctx context.Context, d *Desired) (changed bool, err error) {
	if d.input.Instance == nil || !slices.ContainsFunc(d.renders, func(r *render.Result) bool { return generated.HasCalls(r.Generated) }) {
		return false, nil
	}
	secrets, err := e.findSecrets(ctx, d)
	if err != nil {
		return false, unreadable("whether a generated value would overwrite a live one", err)
	}
	for i, template := range d.input.Templates {
		live := e.liveValues(ctx, d, i, secrets)
		if len(live.Secrets)+len(live.Pinned) == 0 {
			continue
		}
		request := d.requests[i]
		request.Live, request.Nonce, request.Requester = live, request.Nonce+againstLive, request.Requester+againstLive
		if d.renders[i], err = e.run(ctx, d, template, request); err != nil {
			return false, err
		}
		if conflicts := d.renders[i].Conflicts; len(conflicts) > 0 {
			return false, d.conflictFailure(conflicts)
		}
		changed = true
	}
	return changed, nil
}

// findSecrets returns the rendered Secrets that exist and that the instance may write, or none if no value can be new
// to any. It asks the server only for those that no watch shows, which it is about to create or take over.
func (e *Engine) findSecrets(ctx context.Context, d *Desired) ([]liveSecret, error) {
	inv, policy := d.input.Instance.Inventory, d.input.Policy
	if _, err := inv.Candidates(); await.Pending(err) {
		return nil, err
	}
	var secrets []liveSecret
	d.compared = map[object.ID]string{}
	for _, o := range d.ObjectsAndHooks() {
		if o.ID.GroupKind() != object.Secret || o.Copy || o.Err != nil || e.Terminating(ctx, o.ID.Namespace) {
			continue
		}
		d.compared[o.ID] = ""
		live := inv.Cached(o.Kind.Resource, o.ID)
		if live == nil && (d.hasChanges() || !d.input.Instance.isSettledHook(d, o)) {
			var err error
			// Without the right to read it, Plan refuses the object with a better message.
			if live, err = inv.Fetch(ctx, o.Kind.Resource, o.ID); err != nil && !apierrors.IsForbidden(err) {
				return nil, err
			}
		}
		if live == nil || live.Terminating {
			continue
		}
		if _, err := inv.Claim(live, policy.Adopt); err != nil {
			continue
		}
		d.compared[o.ID] = live.ResourceVersion
		secrets = append(secrets, liveSecret{Live: live, rendered: o, takeover: !inv.HasWritten(live)})
	}
	if !d.hasChanges() && !hasTakeover(secrets) {
		return nil, nil
	}
	return slices.DeleteFunc(secrets, func(s liveSecret) bool { return policy.LeaveAlone != nil && policy.LeaveAlone(s.Live) }), nil
}

func hasTakeover(secrets []liveSecret) bool {
	return slices.ContainsFunc(secrets, func(s liveSecret) bool { return s.takeover })
}

// isSettledHook reports whether o is a hook of inputs whose hooks have all run. Its object may well be gone, and is
// not written again.
func (i *Instance) isSettledHook(d *Desired, o *apply.Object) bool {
	return !slices.Contains(d.Objects, o) && i.hooksHaveRun(d)
}

func (i *Instance) hooksHaveRun(d *Desired) bool {
	last := i.loaded.hooks
	return last != nil && last.Complete && d.Chart != nil && last.Inputs == i.engine.inputsDigest(d.Chart.settings, d.Chart.result.Inputs)
}

// changes returns what the render of one template has done to its record.
func (d *Desired) changes(i int) render.Changes {
	if bytes.Equal(d.renders[i].Generated, d.requests[i].Generated) {
		return render.Changes{}
	}
	return d.renders[i].Changes
}

func (d *Desired) hasChanges() bool {
	for i := range d.renders {
		if changes := d.changes(i); changes.HasNewValues || len(changes.Moved) > 0 {
			return true
		}
	}
	return false
}

// liveValues returns what the render of one template must be checked against, which is nothing as a rule.
func (e *Engine) liveValues(ctx context.Context, d *Desired, i int, secrets []liveSecret) *render.Live {
	instance, changes := d.input.Instance, d.changes(i)
	live := &render.Live{Namespace: d.input.Namespace, Pinned: d.wronglyMoved(changes.Moved)}
	if d.input.Templates[i].Regenerate || !generated.HasCalls(d.renders[i].Generated) {
		return live
	}
	// A value that is taken back from one Secret may be in use in another, so it is all of them or none.
	if !changes.HasNewValues && len(live.Pinned) == 0 && !hasTakeover(secrets) {
		return live
	}
	// What a tenant writes must not reach an object that the tenant cannot write.
	staysHome := !slices.ContainsFunc(d.ObjectsAndHooks(), func(o *apply.Object) bool { return o.ID.Namespace != d.input.Namespace })
	for _, secret := range secrets {
		_, isCopy := instance.Inventory.Origin(secret.Live)
		data := map[string][]byte{}
		for key, value := range secretKeys(secret.Decode()) {
			if !d.input.Policy.Ignore.Covers("data", key) {
				data[key] = []byte(value)
			}
		}
		live.Secrets = append(live.Secrets, render.LiveSecret{
			Namespace: secret.ID.Namespace, Name: secret.ID.Name, Data: data, Takeover: secret.takeover,
			TakeBack: staysHome && (!secret.takeover || e.applierMayRead(ctx, d, secret)),
			Replace:  isCopy || slices.Contains(instance.restored, secret.UID),
		})
	}
	return live
}

// applierMayRead keeps an instance from copying a Secret that its ServiceAccount could not read.
func (e *Engine) applierMayRead(ctx context.Context, d *Desired, secret liveSecret) bool {
	user := d.input.Policy.ApplyAs
	if user == "" {
		return true
	}
	_, err := e.Clients.As(user).Resource(secret.rendered.Kind.Resource).Namespace(secret.ID.Namespace).Get(ctx, secret.ID.Name, metav1.GetOptions{})
	return err == nil
}

// wronglyMoved returns the IDs of the values that the render takes out of one object and puts into another. That is no
// rename, since it still has the first.
func (d *Desired) wronglyMoved(moved []generated.Value) []string {
	if len(moved) == 0 {
		return nil
	}
	left, arrived := make([]bool, len(moved)), make([]bool, len(moved))
	for _, o := range d.ObjectsAndHooks() {
		var before []string
		if live := d.input.Instance.Inventory.Cached(o.Kind.Resource, o.ID); live != nil {
			before = live.Texts()
		}
		after := object.Texts(o.Body())
		for i, value := range moved {
			had, has := slices.ContainsFunc(before, value.In), slices.ContainsFunc(after, value.In)
			left[i], arrived[i] = left[i] || (had && !has), arrived[i] || (has && !had)
		}
	}
	var ids []string
	for i, value := range moved {
		if left[i] && arrived[i] {
			ids = append(ids, value.ID)
		}
	}
	return ids
}

// noteRestored is for an instance without a record. Secrets that have its marks and another UID came from a backup.
func (i *Instance) noteRestored(items []inventory.Item) {
	for _, item := range items {
		uid, labelled := item.Labels.Lookup(inventory.LabelUID)
		// Stakater's operator leaves no stamp.
		stamped := item.Annotations.Has(inventory.AnnotationStamp)
		if item.ID.GroupKind() == object.Secret && labelled && stamped && uid != string(i.owner) && !slices.Contains(i.restored, item.UID) {
			i.restored = append(i.restored, item.UID)
		}
	}
}

func (d *Desired) conflictFailure(conflicts []render.SecretKey) error {
	places := make([]string, len(conflicts))
	for i, c := range conflicts {
		places[i] = fmt.Sprintf("key %q of Secret %s/%s", c.Key, c.Namespace, c.Name)
	}
	if d.takeover.starts() {
		return d.takeover.conflictFailure(places)
	}
	waysOut := []string{
		"To keep the live value, undo the edit that moved its call and wrap the call in remember first, restore the instance's " +
			"record to the operator's namespace, or have the Template read the value from a parameter.",
		"To replace it, remove that key or delete the Secret",
	}
	if d.input.Instance.Inventory.Owner().References == nil {
		waysOut[1] += ", or give the instance's annotation " + inventory.Prefix + "regenerate a new value, which replaces all of its generated values"
	}
	return &Failure{Reason: GeneratedValueConflict, Retry: true, Err: fmt.Errorf(
		"a newly generated value would overwrite %s, which cannot be taken back, so nothing was changed. %s",
		messages.List(places, ", "), strings.Join(waysOut, " "))}
}

// secretKeys returns the decoded data of a Secret.
func secretKeys(secret *unstructured.Unstructured) map[string]string {
	keys := map[string]string{}
	data, _ := secret.Object["data"].(map[string]any)
	for key, value := range data {
		encoded, _ := value.(string)
		decoded, _ := base64.StdEncoding.DecodeString(encoded) // The API server refuses anything else.
		keys[key] = string(decoded)
	}
	return keys
}
