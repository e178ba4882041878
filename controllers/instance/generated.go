package instance

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/render/generated"
	"github.com/templateoperator/template-operator/pkg/watch"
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
	if errors.Is(err, watch.ErrPending) {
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
	if len(held) == 0 {
		return nil
	}
	record, err := r.Records.Get(origin)
	if err != nil {
		return err
	}
	return r.Records.Put(ctx, key, generated.Keep(record, func(value string) bool {
		return slices.ContainsFunc(held, func(text string) bool { return strings.Contains(text, strings.TrimSpace(value)) })
	}))
}

// keepGenerated stores the render's generated values before any of them is applied.
func (r *Reconciler) keepGenerated(ctx context.Context, p *pass) error {
	key := client.ObjectKeyFromObject(p.instance)
	stored, err := r.Records.Get(key)
	// With no kind tracked, nothing is applied, and there is no finalizer to remove the record by.
	if err == nil && len(p.status.TrackedGVKs) > 0 && !bytes.Equal(stored, p.rendered.Generated) {
		err = r.Records.Put(ctx, key, p.rendered.Generated)
	}
	if err != nil {
		return &failure{condition: v2alpha1.ConditionApplied, reason: v2alpha1.ReasonApplyFailed, message: err.Error(), retry: true}
	}
	return nil
}
