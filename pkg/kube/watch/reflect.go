package watch

import (
	"context"
	"errors"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/metrics"
)

const (
	listTimeout = 30 * time.Second
	// confirmTimeout is short because a reconcile worker waits for it.
	confirmTimeout = 5 * time.Second
	// pageSize bounds the objects that a list holds in decoded form at once.
	pageSize = 200
)

// run keeps the informer current until ctx ends. Where only the watch fails, each retry lists again, which
// is how an informer polls.
func (f *Informer) run(ctx context.Context) {
	defer metrics.Watching()()
	reflector := cache.NewReflectorWithOptions(f.listWatch(), &unstructured.Unstructured{}, sink{f},
		cache.ReflectorOptions{Name: f.target.Resource.String()})
	reflector.WatchListPageSize = pageSize
	first := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 1.5, Steps: math.MaxInt, Cap: f.hub.options.PollInterval}
	for backoff := first; ; {
		started := time.Now()
		attempt, interrupt := context.WithCancel(ctx)
		f.mu.Lock()
		f.interrupt = interrupt
		for key := range f.newcomers {
			f.newcomers[key] = true
		}
		f.mu.Unlock()
		_ = reflector.ListAndWatchWithContext(attempt) // listWatch has recorded the cause.
		interrupt()
		if time.Since(started) > listTimeout {
			backoff = first
		}
		pause := time.NewTimer(backoff.Step())
		select {
		case <-ctx.Done():
			return
		case <-pause.C:
		case <-f.retry:
			// However many subscribers ask, a failing informer lists about once a second.
			select {
			case <-pause.C:
			case <-time.After(time.Second):
			}
		}
	}
}

// pagedListWatch opts out of streamed lists, which retry some failures for ever without a word.
type pagedListWatch struct{ *cache.ListWatch }

func (pagedListWatch) IsWatchListSemanticsUnSupported() bool { return true }

func (f *Informer) client() dynamic.ResourceInterface {
	return f.hub.options.Client(f.target.User).Resource(f.target.Resource).Namespace(f.target.Namespace)
}

func (f *Informer) narrow(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector = f.target.LabelSelector
	if f.target.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, f.target.Name).String()
	}
	return options
}

// list falls back on a get for one named object, which may be all that RBAC or the kind allows.
func (f *Informer) list(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	// A stale list could hide an object from teardown, so ask for a consistent one.
	options.ResourceVersion = ""
	list, err := f.client().List(ctx, f.narrow(options))
	if f.target.Name == "" || (!apierrors.IsForbidden(err) && !apierrors.IsMethodNotSupported(err)) {
		return list, err
	}
	list = &unstructured.UnstructuredList{}
	one, err := f.client().Get(ctx, f.target.Name, metav1.GetOptions{})
	if err == nil {
		list.Items = append(list.Items, *one)
	} else if !apierrors.IsNotFound(err) {
		return nil, err
	}
	return list, nil
}

// Confirm asks the server whether the informer's identity may still read its target. If not, the informer
// drops its data until it may again.
func (f *Informer) Confirm(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	_, err := f.list(ctx, metav1.ListOptions{Limit: 1})
	if apierrors.IsForbidden(err) {
		f.mu.RLock()
		f.interrupt()
		f.mu.RUnlock()
		f.listFailed(err)
	}
	return err
}

func (f *Informer) listWatch() cache.ListerWatcher {
	return pagedListWatch{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := f.list(ctx, options)
			// The reflector starts again by itself when a page has expired.
			if err != nil && ctx.Err() == nil && !apierrors.IsResourceExpired(err) {
				f.listFailed(err)
			}
			if err != nil {
				return nil, err
			}
			return compact(list), nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			w, err := f.client().Watch(ctx, f.narrow(options))
			if err == nil || refusesWatch(err) {
				f.watchAnswered(err)
			}
			return w, err
		},
	}}
}

// refusesWatch tells a server that will not watch from one that is away, busy or wants a new list.
func refusesWatch(err error) bool {
	return errors.As(err, new(*apierrors.StatusError)) &&
		!apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) && !apierrors.IsTooManyRequests(err)
}

func (f *Informer) watchAnswered(err error) {
	f.update(func(b *batch) bool {
		changed := (f.watchErr == nil) != (err == nil)
		if f.watchErr = err; err == nil {
			// No further list will come, and none is needed.
			b.woken = sets.KeySet(f.newcomers)
			clear(f.newcomers)
		}
		return changed
	})
}

// isFinal reports whether a list was answered, with a refusal or a vanished kind.
func isFinal(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

// listFailed keeps the last data through a passing fault, as stale. A final answer ends that: the informer
// must not serve what could no longer be read.
func (f *Informer) listFailed(err error) {
	f.update(func(b *batch) bool {
		defer f.admitNewcomers(b)
		if f.err == nil && !isFinal(err) {
			return f.setStale(err)
		}
		news := f.err == nil || apierrors.ReasonForError(f.err) != apierrors.ReasonForError(err)
		if await.Pending(f.err) {
			news, b.woken = false, f.waiting.Clone()
		}
		for name := range f.entries {
			f.store(name, entry{})
		}
		f.err, f.staleErr = err, nil
		return news
	})
}

// setStale returns whether that is news to all subscribers.
func (f *Informer) setStale(err error) bool {
	changed := (f.staleErr == nil) != (err == nil)
	f.staleErr = err
	return changed && f.hub.options.Keys == nil
}

// admitNewcomers wakes those for whom the list that has just ended was recent enough.
func (f *Informer) admitNewcomers(b *batch) {
	for key, listed := range f.newcomers {
		if listed {
			delete(f.newcomers, key)
			b.woken.Insert(key)
		}
	}
}
