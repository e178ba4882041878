package instance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxRivals bounds the watches that one instance's conflicts cause. The rest are found by retrying.
const maxRivals = 10

// track makes sure that whatever is applied next can be found and removed again, even after a crash.
func (r *Reconciler) track(ctx context.Context, p *pass) error {
	// The annotation is a tenant's to write, so only status shows that a kind was checked before.
	confirmed := sets.New(p.instance.Status.TrackedGVKs...)
	tracked, pending := apply.Track(ctx, slices.Concat(p.objects, p.dueHooks()), p.inventory, r.Rights, confirmed)
	p.status.TrackedGVKs = sets.List(tracked.Insert(p.status.TrackedGVKs...))
	p.recallRecord()
	// The kinds that have left the render are needed too, for pruning.
	if _, err := p.inventory.Nominated(); pending || await.Pending(err) {
		return await.For(await.Watch, "a watch")
	}
	if err := r.writeMetadata(ctx, p); err != nil || confirmed.IsSuperset(tracked) {
		return err
	}
	return r.writeAhead(ctx, p, func(status *v2alpha1.TemplateInstanceStatus) { status.TrackedGVKs = p.status.TrackedGVKs })
}

// writeAhead stores one part of the status in the middle of a pass, before the work that it describes.
func (r *Reconciler) writeAhead(ctx context.Context, p *pass, edit func(*v2alpha1.TemplateInstanceStatus)) error {
	early := p.instance.Status.DeepCopy()
	edit(early)
	return r.writeStatus(ctx, p, early)
}

func (r *Reconciler) applier(ctx context.Context, p *pass) *apply.Applier {
	return &apply.Applier{
		Client:       r.Clients.As(p.applyingUser()),
		Inventory:    p.inventory,
		AppliedCache: &p.ledger,
		Stored:       p.stored(),
		Key:          r.Key,
		Ignore:       p.checked.Ignore,
		Adopt:        p.template.Spec.Adopt,
		Terminating: func(name string) bool {
			namespace, err := r.namespace(ctx, name)
			return err == nil && namespace.DeletionTimestamp != nil
		},
	}
}

func (r *Reconciler) apply(ctx context.Context, p *pass) error {
	p.status.AppliedDigest = r.applier(ctx, p).Apply(ctx, p.objects)
	p.applied = true
	p.status.FinishedJobs = slices.DeleteFunc(p.status.FinishedJobs, func(digest string) bool {
		return !slices.ContainsFunc(p.objects, func(o *apply.Object) bool { return o.JobDigest == digest })
	})
	p.followRivals()
	r.describeSync(p)
	return nil
}

func (p *pass) applyingUser() string {
	if p.template.Spec.AppliesAsAccount() {
		return p.user
	}
	return ""
}

// followRivals watches the foreign objects that hold our names, so that their removal ends the conflict.
func (p *pass) followRivals() {
	rivals := 0
	for _, o := range p.objects {
		if errors.As(o.Err, new(*inventory.ConflictError)) && rivals < maxRivals {
			target := watch.Target{Resource: o.Kind.Resource, Namespace: o.ID.Namespace, Name: o.ID.Name}
			p.needed.Insert(target)
			p.inputs.Follow(target)
			rivals++
		}
	}
}

// applyFailure sums up the objects that are not applied, or returns nil.
func (p *pass) applyFailure() *failure {
	f := &failure{condition: v2alpha1.ConditionApplied, retry: true}
	var failed, waiting []string
	held := 0
	for _, o := range p.objects {
		switch {
		case o.Err != nil:
			if failed = append(failed, fmt.Sprintf("%s: %v", o.ID, o.Err)); f.reason == "" {
				f.reason = reasonFor(o.Err, v2alpha1.ReasonApplyFailed)
			}
		case o.Waiting != "":
			waiting = append(waiting, fmt.Sprintf("%s: %s", o.ID, o.Waiting))
		case o.Held:
			held++
		}
	}
	switch {
	case len(failed) > 0:
		if f.message = messages.List(failed, "\n"); held > 0 {
			f.message += fmt.Sprintf("\nheld back until that is fixed: %s", messages.Count(held, "other change"))
		}
	case len(waiting) > 0:
		f.reason, f.message = v2alpha1.ReasonWaiting, messages.List(waiting, "\n")
	default:
		return nil
	}
	return f
}

func reasonFor(err error, otherwise string) string {
	switch {
	case errors.As(err, new(*inventory.ConflictError)):
		return v2alpha1.ReasonOwnershipConflict
	case errors.As(err, new(*inventory.PolicyError)):
		return v2alpha1.ReasonInvalidDeletionPolicy
	}
	return otherwise
}
