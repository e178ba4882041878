package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
)

// Track has the inventory watch the objects' kinds, and returns those kinds, which must be stored before
// Apply. It fails each object of a kind that the operator could not find and remove again, unless that
// kind is among the confirmed. pending says that a watch has yet to start.
func Track(ctx context.Context, objects []*Object, inv *inventory.Inventory, rights *rbac.Operator, confirmed sets.Set[string]) (tracked sets.Set[string], pending bool) {
	type place struct {
		kind      discovery.Kind
		namespace string
	}
	tracked = sets.Set[string]{}
	verdicts := map[place]error{}
	for _, o := range objects {
		if !o.Served() {
			continue
		}
		at, name := place{o.Kind, o.ID.Namespace}, discovery.FormatGVK(o.Kind.GVK)
		verdict, asked := verdicts[at]
		if !asked {
			if !confirmed.Has(name) {
				verdict = rights.CanManage(ctx, o.Kind.Resource.GroupResource(), o.ID.Namespace)
			}
			if verdict == nil {
				tracked.Insert(name)
				verdict = inv.Watch(o.Kind)
			}
			verdicts[at] = verdict
		}
		pending = pending || await.Pending(verdict)
		if o.Err == nil {
			o.Err = verdict
		}
	}
	return tracked, pending
}
