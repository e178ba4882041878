package template

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// chartPulls gets the charts of one Template and its revisions without blocking. The Template is enqueued when a
// download ends, or the Secret of a private chart changes. Only the Template's own reconcile uses it.
type chartPulls struct {
	fetcher *charts.Fetcher
	enqueue func()
	secrets *watch.Set
	// used holds the Secrets that this reconcile has read.
	used sets.Set[watch.Target]
	// refreshValue is the refresh annotation as it was last seen, and refreshAsked is when it got that value.
	refreshValue string
	refreshAsked charts.Moment
}

func (p *chartPulls) chart(template *v2alpha1.Template) (*charts.Chart, error) {
	return spec.Chart(template, p.fetcher.Start, p.read, p.enqueue)
}

// refresh fetches the chart again, unless the annotation is absent or has the value that was answered last.
func (p *chartPulls) refresh(template *v2alpha1.Template, value, answered string) error {
	if value != p.refreshValue {
		p.refreshValue, p.refreshAsked = value, p.fetcher.Now()
	}
	if value == "" || value == answered {
		return nil
	}
	_, err := spec.Chart(template, func(source charts.Source, credentials charts.Credentials) *charts.Download {
		return p.fetcher.StartAfter(p.refreshAsked, source, credentials)
	}, p.read, p.enqueue)
	return err
}

func (p *chartPulls) read(target watch.Target) (*object.Live, error) {
	p.used.Insert(target)
	informer, err := p.secrets.Open(target)
	return informer.Get(target.Namespace, target.Name), err
}

// finish ends a reconcile, and the watches that it had no use for.
func (p *chartPulls) finish() {
	p.secrets.Retain(p.used.Has)
	p.used.Clear()
}

// pullStore holds the chartPulls of each Template.
type pullStore struct {
	mu    sync.Mutex
	byKey map[types.NamespacedName]*chartPulls
}

func (r *Reconciler) pullsFor(key types.NamespacedName) *chartPulls {
	r.pulls.mu.Lock()
	defer r.pulls.mu.Unlock()
	if r.pulls.byKey[key] == nil {
		enqueue := func() { r.queue.Add(ctrl.Request{NamespacedName: key}) }
		r.pulls.byKey[key] = &chartPulls{
			fetcher: r.Charts, enqueue: enqueue, used: sets.Set[watch.Target]{},
			secrets: r.Watches.NewSet(watch.Subscriber{Key: "chart/" + key.String(), Enqueue: enqueue}),
		}
	}
	return r.pulls.byKey[key]
}

func (s *pullStore) forget(key types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pulls := s.byKey[key]; pulls != nil {
		pulls.secrets.Close()
		delete(s.byKey, key)
	}
}
