package instance

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/spec"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// suggestNamesakes adds to the failure of a wrong templateRef the Templates that it may have meant.
func (r *Reconciler) suggestNamesakes(ctx context.Context, s *scope, outcome error) {
	failure, failed := errors.AsType[*v2spec.Failure](outcome)
	if !failed || !spec.IsWrongReference(failure.Reason) {
		r.states.setLacking(s.state.key, "")
		return
	}
	// This comes first, so that a Template which the suggestion misses enqueues the instance.
	r.states.setLacking(s.state.key, s.instance.Spec.TemplateRef.Name)
	if suggestion := spec.SuggestNamesakes(ctx, r.Client, s.instance); suggestion != "" {
		failure.Err = fmt.Errorf("%w; %s", failure.Err, suggestion)
	}
}

// setLacking notes the name of the Template that an instance cannot find or use, or with "" that there is none.
func (st *stateStore) setLacking(key types.NamespacedName, template string) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if template == "" {
		delete(st.lacking, key)
	} else {
		st.lacking[key] = template
	}
}

// enqueueLacking keeps the suggestions true when a Template of this name comes, changes or goes.
func (st *stateStore) enqueueLacking(template string) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for key, name := range st.lacking {
		if name == template {
			st.byKey[key].enqueue(triggerTemplate, await.PriorityBulk)
		}
	}
}
