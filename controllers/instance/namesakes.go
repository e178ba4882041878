package instance

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/spec"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// suggestNamesakes adds to the failure of a wrong templateRef the Templates that it may have meant.
func (r *Reconciler) suggestNamesakes(ctx context.Context, s *scope, outcome error) {
	failure, failed := errors.AsType[*v2spec.Failure](outcome)
	if !failed || !spec.IsWrongReference(failure.Reason) {
		return
	}
	if suggestion := spec.SuggestNamesakes(ctx, r.Client, s.instance); suggestion != "" {
		failure.Err = fmt.Errorf("%w; %s", failure.Err, suggestion)
	}
}

// enqueueForNamesake keeps the suggestions true when a Template comes, changes or goes.
func (r *Reconciler) enqueueForNamesake(template client.Object) {
	for _, instance := range r.Instances.Lacking(template.GetName()) {
		r.states.enqueue(client.ObjectKeyFromObject(instance), triggerTemplate, await.PriorityBulk)
	}
}
