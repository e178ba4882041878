package instance

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/fairqueue"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/spec"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

type workQueue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Setup registers the controller.
func (r *Reconciler) Setup(ctx context.Context, mgr ctrl.Manager) error {
	r.backoff = await.NewBackoff[ctrl.Request]()
	r.deletion.cache, r.deletion.server = r.Instances, r.APIReader
	var err error
	if r.templates, err = spec.NewTemplateStore(ctx, mgr.GetCache()); err != nil {
		return err
	}
	if err := r.nesting.setup(ctx, r.Client, r.Inputs.Published, mgr.GetFieldIndexer()); err != nil {
		return err
	}
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v2alpha1.TemplateInstance{}, byDependency, indexDependencies); err != nil {
		return err
	}
	r.Engine.Kinds.OnChange(func() {
		r.states.enqueueBlocked("", triggerKinds)
		// Charts see the kinds as .Capabilities.
		r.enqueueInstancesOfAll(ctx, spec.Helm, triggerKinds)
	})
	r.Webhooks.OnChange(func() { r.enqueueInstancesOfAll(ctx, spec.Strict, triggerWebhook) })
	r.Engine.Objects.IsNeeded = func(live *object.Live) bool { return r.awaitsEndOf(ctx, live) }

	templateChanged := func(_ context.Context, template client.Object) []ctrl.Request {
		r.enqueueInstancesOf(template, triggerTemplate)
		r.states.enqueueLacking(template.GetName())
		return nil
	}
	return ctrl.NewControllerManagedBy(mgr).
		Named(controllerName).
		For(&v2alpha1.TemplateInstance{}).
		WatchesRawSource(source.Func(r.useQueue)).
		Watches(&v2alpha1.TemplateInstance{}, handler.EnqueueRequestsFromMapFunc(r.enqueueDependents)).
		Watches(&v2alpha1.Template{}, handler.EnqueueRequestsFromMapFunc(templateChanged),
			builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, replaced, revisionsChanged))).
		Watches(&v2alpha1.TemplateInstanceSet{}, handler.EnqueueRequestsFromMapFunc(r.enqueueInstancesOfSet), builder.WithPredicates(replaced)).
		Watches(&corev1.Namespace{}, handler.Funcs{
			CreateFunc: func(ctx context.Context, e event.CreateEvent, _ workQueue) {
				r.namespaceChanged(ctx, nil, e.Object, e.IsInInitialList)
			},
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ workQueue) {
				r.namespaceChanged(ctx, e.ObjectOld, e.ObjectNew, false)
			},
		}).
		WithOptions(fairqueue.New(controllerName, r.Workers, await.NewBackoff[ctrl.Request]()).ControllerOptions()).
		Complete(r)
}

// replaced accepts an object that was deleted and created again while the watch was broken.
var replaced = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() }}

func (r *Reconciler) useQueue(_ context.Context, queue workQueue) error {
	prioritised, ok := queue.(priorityqueue.PriorityQueue[ctrl.Request])
	if !ok {
		return errors.New("the instance controller needs a priority queue")
	}
	r.states.start(prioritised)
	return nil
}

func (r *Reconciler) enqueueInstancesOfAll(ctx context.Context, list func(context.Context, client.Reader) ([]v2alpha1.Template, error), cause trigger) {
	templates, err := list(ctx, r.Client)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not list the Templates")
	}
	for i := range templates {
		r.enqueueInstancesOf(&templates[i], cause)
	}
}

func (r *Reconciler) enqueueInstancesOf(template client.Object, cause trigger) {
	for _, instance := range r.Instances.Of(template) {
		r.states.enqueue(client.ObjectKeyFromObject(instance), cause, await.PriorityBulk)
	}
}

// enqueueInstancesOfSet is for a set that has come or gone, since only one that exists makes an instance instantiable.
func (r *Reconciler) enqueueInstancesOfSet(ctx context.Context, set client.Object) []ctrl.Request {
	list := &v2alpha1.TemplateInstanceList{}
	if err := r.Client.List(ctx, list, client.UnsafeDisableDeepCopy, inventory.SetLabels(client.ObjectKeyFromObject(set))); err != nil {
		log.FromContext(ctx).Error(err, "Could not list a set's instances")
	}
	for i := range list.Items {
		r.states.enqueue(client.ObjectKeyFromObject(&list.Items[i]), triggerInput, await.PriorityBulk)
	}
	return nil
}

// awaitsEndOf keeps a finished Job, or a hook, from vanishing before its instance has stored how it ended.
func (r *Reconciler) awaitsEndOf(ctx context.Context, live *object.Live) bool {
	owner, owned := inventory.OwnerOf(live)
	if !owned || (apply.FinishedJob(live) == "" && !hooks.IsHook(live)) {
		return false
	}
	instance := &v2alpha1.TemplateInstance{}
	if r.Client.Get(ctx, owner, instance, client.UnsafeDisableDeepCopy) != nil || instance.DeletionTimestamp != nil {
		return false
	}
	if inventory.IsUnverified(live, instance.Namespace, instance.UID) {
		return false
	}
	if cached := v2spec.StateOf(instance); cached.Awaits(live) {
		return true
	}
	// The cache may not even show the start yet.
	fresh := &v2alpha1.TemplateInstance{}
	if err := r.APIReader.Get(ctx, owner, fresh); err != nil {
		return client.IgnoreNotFound(err) != nil
	}
	stored := v2spec.StateOf(fresh)
	return stored.Awaits(live)
}

// maxConflictWatches bounds the watches that one instance's conflicts cause. The rest are found by retrying.
const maxConflictWatches = 10

// followConflictingObjects watches the foreign objects that hold our names, so that their removal ends the conflict.
func (s *scope) followConflictingObjects() {
	followed := 0
	for _, o := range s.objects() {
		if errors.As(o.Err, new(*inventory.ConflictError)) && followed < maxConflictWatches {
			s.state.resolver.Follow(watch.Target{Resource: o.Kind.Resource, Namespace: o.ID.Namespace, Name: o.ID.Name})
			followed++
		}
	}
}

// blockedNamespaces returns the namespaces that the instance renders into, if a new kind or namespace may
// let it apply more. Otherwise it returns nil.
func (s *scope) blockedNamespaces(failure *v2spec.Failure) sets.Set[string] {
	// A skipped object that is not a finished Job is in a terminating namespace.
	skipped := slices.ContainsFunc(s.objects(), func(o *apply.Object) bool { return o.Skipped && o.JobDigest == "" })
	if !skipped && !s.polls && (failure == nil || !failure.Retry) {
		return nil
	}
	namespaces := sets.Set[string]{}
	if s.desired != nil {
		for id := range s.desired.IDs() {
			namespaces.Insert(id.Namespace)
		}
	}
	return namespaces
}
