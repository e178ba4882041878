package instance

import (
	"bytes"
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/generated"
)

// inheritGenerated gives an instance that was restored into another namespace its original's generated
// values. Anybody can forge the marks that name the original, so it gets only those values that its
// restored objects hold anyway.
func (r *Reconciler) inheritGenerated(ctx context.Context, p *pass) error {
	key := client.ObjectKeyFromObject(p.instance)
	if own, err := r.Records.Get(key); own != nil || err != nil {
		return err
	}
	items, err := p.inventory.Nominated()
	if await.Pending(err) {
		return err
	}
	var origin types.NamespacedName
	var held []string
	for _, item := range items {
		if p.inventory.Owns(item.Live) {
			return nil
		}
		if from, restored := p.inventory.Origin(item.Live); restored {
			origin, held = from, append(held, item.Texts()...)
		}
	}
	if err != nil && !apierrors.IsForbidden(err) && p.status.FirstAppliedAt == nil {
		// New values would replace those in the objects that could not be seen.
		return &failure{condition: v2alpha1.ConditionApplied, reason: v2alpha1.ReasonApplyFailed, retry: true,
			message: "cannot tell whether this instance was restored with generated values: " + err.Error()}
	}
	if len(held) == 0 {
		return nil
	}
	record, err := r.Records.Get(origin)
	if err != nil {
		return err
	}
	return r.Records.Put(ctx, key, heldIn(held, record))
}

// recallGenerated returns the record to render with. A tenant can point an instance at a Template of their
// own, so one from another namespace gets only those values that the tenant could read anyway.
func (r *Reconciler) recallGenerated(p *pass) ([]byte, error) {
	record, err := r.Records.Get(p.key)
	p.secrets = append(p.secrets, render.GeneratedValues(record)...)
	if publisher := r.Records.Publisher(p.key); err != nil || publisher == "" || publisher == p.template.Namespace {
		return record, err
	}
	items, err := p.inventory.Nominated()
	if await.Pending(err) {
		return nil, err
	} else if err != nil {
		return nil, &failure{condition: v2alpha1.ConditionRendered, reason: v2alpha1.ReasonTemplateExecutionFailed, retry: true,
			message: "cannot tell which generated values carry over to this Template: " + err.Error()}
	}
	var held []string
	for _, item := range items {
		if item.ID.Namespace == p.instance.Namespace && p.inventory.Owns(item.Live) {
			held = append(held, item.Texts()...)
		}
	}
	return heldIn(held, record), nil
}

// heldIn narrows a record to the values that stand in the texts, and could not have got there by guessing.
func heldIn(texts []string, record []byte) []byte {
	return generated.Keep(record, func(value string) bool {
		value = strings.TrimSpace(value)
		return !guessable(value) && slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, value) })
	})
}

// guessable draws the line at about 40 bits: 7 random letters, or 12 digits.
func guessable(value string) bool {
	return len(value) < 7 || (len(value) < 12 && strings.Trim(value, "-0123456789") == "")
}

// keepGenerated stores the render's generated values before any of them is applied.
func (r *Reconciler) keepGenerated(ctx context.Context, p *pass) error {
	key := client.ObjectKeyFromObject(p.instance)
	stored, err := r.Records.Get(key)
	// With no kind tracked, nothing is applied, and there is no finalizer to remove the record by.
	if err == nil && len(p.status.TrackedGVKs) > 0 && (!bytes.Equal(stored, p.rendered.Generated) || r.Records.Publisher(key) != p.template.Namespace) {
		err = r.Records.PutFrom(ctx, key, p.rendered.Generated, p.template.Namespace)
	}
	if err != nil {
		return &failure{condition: v2alpha1.ConditionApplied, reason: v2alpha1.ReasonApplyFailed, message: err.Error(), retry: true}
	}
	return nil
}
