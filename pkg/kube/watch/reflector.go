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

// run keeps the informer current until ctx ends. If the list works and only the watch fails, each retry lists
// again, so the informer polls.
func (inf *Informer) run(ctx context.Context) {
	defer metrics.Watching()()
	reflector := cache.NewReflectorWithOptions(inf.listWatch(), &unstructured.Unstructured{}, reflectorStore{inf},
		cache.ReflectorOptions{Name: inf.target.Resource.String()})
	reflector.WatchListPageSize = pageSize
	first := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 1.5, Steps: math.MaxInt, Cap: inf.hub.options.PollInterval}
	for backoff := first; ; {
		started := time.Now()
		attempt, interrupt := context.WithCancel(ctx)
		inf.beginList(interrupt)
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
		case <-inf.retry:
			// However many subscribers ask, a failing informer lists about once a second.
			select {
			case <-pause.C:
			case <-time.After(time.Second):
			}
		}
	}
}

// beginList records that a new list and watch begin, which interrupt ends.
func (inf *Informer) beginList(interrupt context.CancelFunc) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	inf.interrupt = interrupt
	for key := range inf.needFreshList {
		inf.needFreshList[key] = true
	}
}

// pagedListWatch opts out of streamed lists, which retry some failures for ever without reporting them.
type pagedListWatch struct{ *cache.ListWatch }

func (pagedListWatch) IsWatchListSemanticsUnSupported() bool { return true }

func (inf *Informer) client() dynamic.ResourceInterface {
	return inf.hub.options.Client(inf.target.User).Resource(inf.target.Resource).Namespace(inf.target.Namespace)
}

func (inf *Informer) withSelectors(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector = inf.target.LabelSelector
	if inf.target.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, inf.target.Name).String()
	}
	return options
}

// list falls back on a get for one named object, which may be all that RBAC or the kind allows.
func (inf *Informer) list(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	// A stale list could hide an object from teardown, so ask for a consistent one.
	options.ResourceVersion = ""
	list, err := inf.client().List(ctx, inf.withSelectors(options))
	if inf.target.Name == "" || (!apierrors.IsForbidden(err) && !apierrors.IsMethodNotSupported(err)) {
		return list, err
	}
	list = &unstructured.UnstructuredList{}
	one, err := inf.client().Get(ctx, inf.target.Name, metav1.GetOptions{})
	if err == nil {
		list.Items = append(list.Items, *one)
	} else if !apierrors.IsNotFound(err) {
		return nil, err
	}
	return list, nil
}

// Confirm asks the server whether the informer's identity may still read its target. If not, the informer
// drops its data until it may again.
func (inf *Informer) Confirm(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	_, err := inf.list(ctx, metav1.ListOptions{Limit: 1})
	if apierrors.IsForbidden(err) {
		inf.mu.RLock()
		inf.interrupt()
		inf.mu.RUnlock()
		inf.listFailed(err)
	}
	return err
}

func (inf *Informer) listWatch() cache.ListerWatcher {
	return pagedListWatch{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := inf.list(ctx, options)
			// The reflector starts again by itself when a page has expired.
			if err != nil && ctx.Err() == nil && !apierrors.IsResourceExpired(err) {
				inf.listFailed(err)
			}
			if err != nil {
				return nil, err
			}
			return inf.target.compact(list), nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			w, err := inf.client().Watch(ctx, inf.withSelectors(options))
			if err == nil || refusesWatch(err) {
				inf.setWatchError(err)
			}
			return w, err
		},
	}}
}

// refusesWatch reports whether the server refuses to watch, as opposed to being unreachable, busy, or in need of a
// new list.
func refusesWatch(err error) bool {
	return errors.As(err, new(*apierrors.StatusError)) &&
		!apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) && !apierrors.IsTooManyRequests(err)
}

func (inf *Informer) setWatchError(err error) {
	inf.update(func(b *notifications) bool {
		changed := (inf.watchErr == nil) != (err == nil)
		inf.watchErr = err
		if err == nil {
			// The watch now keeps the cache current, so those who waited for a new list need none.
			b.enqueued = sets.KeySet(inf.needFreshList)
			clear(inf.needFreshList)
		}
		return changed
	})
}

// isPermanent reports whether a list failed because it is forbidden or its kind is gone.
func isPermanent(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

// listFailed records a failed list. After a transient error the informer keeps its data, marked as stale. After a
// permanent one it drops the data, because it must not serve what may no longer be read.
func (inf *Informer) listFailed(err error) {
	inf.update(func(b *notifications) bool {
		defer inf.enqueueAfterFreshList(b)
		if inf.err == nil && !isPermanent(err) {
			return inf.setStale(err)
		}
		enqueueAll := inf.err == nil || apierrors.ReasonForError(inf.err) != apierrors.ReasonForError(err)
		if await.Pending(inf.err) {
			enqueueAll, b.enqueued = false, inf.waiting.Clone()
		}
		for name := range inf.entries {
			inf.store(name, entry{})
		}
		inf.err, inf.staleErr = err, nil
		return enqueueAll
	})
}

// setStale records why the data may be out of date, and returns whether every subscriber must be enqueued.
func (inf *Informer) setStale(err error) bool {
	changed := (inf.staleErr == nil) != (err == nil)
	inf.staleErr = err
	return changed && inf.hub.options.Keys == nil
}

// enqueueAfterFreshList enqueues the subscribers that were waiting for the list that has just ended.
func (inf *Informer) enqueueAfterFreshList(b *notifications) {
	for key, begun := range inf.needFreshList {
		if begun {
			delete(inf.needFreshList, key)
			b.enqueued.Insert(key)
		}
	}
}
