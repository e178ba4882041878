package v1alpha1

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

// place names a deployment: the instance's kind and name, and the namespace that it deploys to.
type place struct {
	kind string
	types.NamespacedName
}

// A Template may have both engines, and each has its own generated values.
const (
	goTemplateEngine = "gotemplate"
	helmEngine       = "helm"
)

var engines = []string{goTemplateEngine, helmEngine}

// record is the key of an engine's generated values. No namespace has a colon in its name, so it is
// never that of an instance of the other group.
func (at place) record(engine string) types.NamespacedName {
	return types.NamespacedName{Namespace: at.kind + ":" + at.Namespace, Name: at.Name + ":" + engine}
}

func placeOfRecord(key types.NamespacedName) place {
	kind, namespace, _ := strings.Cut(key.Namespace, ":")
	name, _, _ := strings.Cut(key.Name, ":")
	return place{kind, types.NamespacedName{Namespace: namespace, Name: name}}
}

// deployment is what is kept about a place between passes. Only its own pass touches it.
type deployment struct {
	place
	uid  types.UID
	wake func()
	// status is a TemplateInstance's as we last wrote it, which the cache may have yet to show.
	status *v1alpha1.TemplateInstanceStatus

	// The rest is nil while the deployment rests.
	inventory *inventory.Inventory
	ledger    *apply.AppliedCache
	inputs    *watch.Set
	// receipt is ahead of the stored one after a pass that could not report.
	receipt *receipt
}

func (d *deployment) requester(engine string) string {
	return string(d.uid) + "/" + d.Namespace + "/" + engine
}

// recall returns the deployment at a place. A namesake with another UID inherits nothing.
func (e *Engine) recall(ctx context.Context, at place, uid types.UID) (*deployment, error) {
	e.mu.Lock()
	d := e.deployments[at]
	e.mu.Unlock()
	if d != nil && d.uid == uid {
		return d, nil
	}
	if d != nil {
		if err := e.discard(ctx, at); err != nil {
			return nil, err
		}
	}
	d = &deployment{place: at, uid: uid, wake: func() { e.queueOf(at.kind).add(at.NamespacedName, prompt, 0) }}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.deployments[at] = d
	return d, nil
}

// open readies a deployment for a pass.
func (e *Engine) open(d *deployment, references inventory.References) {
	if d.inventory == nil {
		owner := inventory.Owner{Namespace: d.Namespace, Name: d.Name, UID: d.uid, References: &references}
		d.inventory, d.ledger = e.Objects.Open(owner, d.wake), &apply.AppliedCache{}
	}
	d.inventory.SetReferences(references)
}

// rest lets go of all that a deployment needs only in order to sync.
func (e *Engine) rest(d *deployment) {
	for _, engine := range engines {
		e.Renderers.Withdraw(d.requester(engine))
	}
	if d.inventory != nil {
		d.inventory.Close()
	}
	if d.inputs != nil {
		d.inputs.Close()
	}
	d.inventory, d.ledger, d.inputs, d.receipt = nil, nil, nil, nil
	e.claims.suspend(d.place)
}

// discard forgets a place that is no longer deployed to, generated values included.
func (e *Engine) discard(ctx context.Context, at place) error {
	for _, engine := range engines {
		if err := e.Records.Put(ctx, at.record(engine), nil); err != nil {
			return err
		}
	}
	e.mu.Lock()
	d := e.deployments[at]
	delete(e.deployments, at)
	e.mu.Unlock()
	if d != nil {
		e.rest(d)
	}
	e.claims.drop(at)
	return nil
}
